import pytest

from chats import dialogue, write_jsonl
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.flows.pipeline import pipeline
from projects import DATA, DATA_ONLY, Project

cluster_utils = pytest.importorskip("ray.cluster_utils")


@pytest.fixture
def cluster(server, tmp_path, monkeypatch):
    """Two nodes with a core each, whose users have no key for ids in common with ours."""
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("XDG_CONFIG_HOME", str(tmp_path / "elsewhere"))
        node = {"num_cpus": 1, "object_store_memory": 100 << 20, "node_ip_address": "127.0.0.1"}
        nodes = cluster_utils.Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
        nodes.add_node(**node)
    yield nodes
    nodes.shutdown()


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

    (tmp_path / "logs/broken.jsonl").write_text("not JSON\n" * 9)
    with pytest.raises(UserError, match=r"broken\.jsonl"):
        spread.run()
