import os
from pathlib import Path

import pytest

from chats import dialogue, write_jsonl
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.flows.pipeline import pipeline
from dialoguebert.tasks import prefect_runner
from projects import DATA, DATA_ONLY, Project, free_port

os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on any system, this keeps Ray to loopback; it is read on import
pytest.importorskip("prefect_ray")


@pytest.fixture
def cluster(server, tmp_path, monkeypatch):
    """Two nodes with a core each, whose users have no key for ids in common with ours."""
    from ray._private.node import Node
    from ray.cluster_utils import Cluster

    # The head's API server asks the clouds' metadata addresses where it runs, even with usage statistics off.
    monkeypatch.setattr(Node, "start_api_server", lambda *_, **__: None)
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("XDG_CONFIG_HOME", str(tmp_path / "elsewhere"))
        node = {"num_cpus": 1, "object_store_memory": 100 << 20, "include_dashboard": False}
        nodes = Cluster(initialize_head=True, head_node_args=node)
        nodes.add_node(**node)
    yield nodes
    nodes.shutdown()


def test_a_cluster_that_is_down_is_named_at_once(server, tmp_path, monkeypatch):
    monkeypatch.setattr(prefect_runner, "retried", prefect_runner.retried.with_options(retry_delay_seconds=0))
    with pytest.raises(ConnectionError, match="No Ray cluster answers"):
        pipeline(str(Project.create(tmp_path, DATA_ONLY).path), (f"ray=127.0.0.1:{free_port()}",))


def test_two_nodes_give_the_same_shards_as_one_process(cluster, tmp_path):
    class OnRay(Project):
        def summarise(self, overrides):
            return pipeline(str(self.path), (f"ray={cluster.address}", "workdir=on-ray", *overrides))

    alone, spread = Project.create(tmp_path, DATA_ONLY), OnRay(tmp_path)
    for seed in range(2, 6):
        alone.add_log(f"day-{seed}", seed)
    write_jsonl(tmp_path / "logs/personal.jsonl", [dialogue("hello", id="zq.planted@example.org")])
    assert alone.run() == spread.run() == [*DATA, "report"]
    for stage in ("shard", "encode"):
        assert spread.contents(stage) == alone.contents(stage)
        assert spread.stages[stage]["parts"] == {"ran": 6, "cached": 0}
    workers = Path(cluster.head_node.get_logs_dir_path()).glob("worker-*.out")
    assert sum(":task_name:part" in log.read_text() for log in workers) >= 2

    (tmp_path / "logs/broken.jsonl").write_text("not JSON\n" * 9)
    with pytest.raises(UserError, match=r"broken\.jsonl"):
        spread.run()
