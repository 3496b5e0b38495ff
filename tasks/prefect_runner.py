"""Runs each stage as a Prefect task. Prefect's own cache knows nothing of files, so the work folder is the cache."""

from collections.abc import Callable
from typing import Any

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.states import Completed

from dialoguebert.data_contracts.errors import UserError
from dialoguebert.tasks.caching.attempt import Outcome
from dialoguebert.tasks.caching.stage import Progress
from dialoguebert.tasks.display import console, progress_bar
from dialoguebert.tasks.prefect_ui import ProgressArtifact, show_training
from dialoguebert.tasks.runner import Runner

RETRY_DELAYS = [2.0, 10.0, 30.0]


def is_passing_fault(_task: Any, _run: Any, state: State[Any]) -> bool:
    return not isinstance(state.data, UserError)


@task(
    cache_policy=NO_CACHE,
    persist_result=False,
    retries=len(RETRY_DELAYS),
    retry_delay_seconds=RETRY_DELAYS,
    retry_condition_fn=is_passing_fault,
)
def retried(name: str, work: Callable[[Progress], tuple[str, str]]) -> State[Any]:
    """`work` gives the name of the state to end in, and its message."""
    in_prefect = ProgressArtifact()
    with progress_bar(name, in_prefect.show) as progress:
        state, message = work(progress)
    in_prefect.finish()
    get_run_logger().info("%s: %s", state, message)
    return Completed(name=state, message=message)


def run_task(name: str, work: Callable[[Progress], tuple[str, str]]) -> None:
    retried.with_options(name=name.partition(":")[0], task_run_name=name)(name, work)


class PrefectRunner(Runner):
    def execute(self, name: str, work: Callable[[Progress], Outcome]) -> Outcome:
        outcomes: list[Outcome] = []

        def attempt(progress: Progress) -> tuple[str, str]:
            outcomes.append(outcome := work(progress))
            if outcome.status == "ran" and outcome.artifact:
                show_training(name, outcome.artifact)
            return "Completed" if outcome.status == "ran" else "Cached", outcome.reason

        run_task(name, attempt)
        console.print(f"{name}: {outcomes[-1].status} ({outcomes[-1].reason})", style="dim", soft_wrap=True)
        return outcomes[-1]
