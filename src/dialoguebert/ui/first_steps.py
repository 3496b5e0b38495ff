"""What a server needs before its worker starts: work pools, and an end to the runs that it was stopped amid."""

import time
from collections.abc import Callable, Set

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate, WorkPoolCreate
from prefect.client.schemas.filters import FlowRunFilter
from prefect.settings import get_current_settings
from prefect.states import Crashed
from prefect.workers.process import ProcessWorker

UNFINISHED = FlowRunFilter.model_validate({"state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}})


def set_up(api: str, pools: Set[str], check_server: Callable[[], None]) -> None:
    password = get_current_settings().api.auth_string
    with SyncPrefectClient(api, auth_string=password.get_secret_value() if password else None) as client:
        while client.api_healthcheck():
            check_server()
            time.sleep(0.5)
        template = ProcessWorker.get_default_base_job_template()  # Prefect's own command would ask GitHub for it
        for name in pools - {pool.name for pool in client.read_work_pools()}:
            client.create_work_pool(WorkPoolCreate(name=name, type="process", base_job_template=template))

        # After a power cut, such a run would hold its deployment's only slot, and every later night would wait.
        for run in client.read_flow_runs(flow_run_filter=UNFINISHED):
            client.set_flow_run_state(run.id, Crashed(message="The server was stopped during this run."), force=True)
        for limit in client.read_global_concurrency_limits(limit=200):
            client.update_global_concurrency_limit(limit.name, GlobalConcurrencyLimitUpdate(active_slots=0))
