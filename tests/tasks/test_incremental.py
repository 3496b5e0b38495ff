import numpy as np
import pytest

from chats import write_jsonl
from dialoguebert.data_contracts.manifest import Manifest
from dialoguebert.demo.chats import generate_chats
from projects import ONE_TASK, Project

SETTINGS = ("pretrain.incremental=true", "pretrain.steps=10")


@pytest.fixture(scope="module")
def continued(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("continued"), ONE_TASK)
    project.run(*SETTINGS, "tasks={}")
    project.first = project.output("pretrain")
    project.add_log("b", seed=5)
    project.run(*SETTINGS, "tasks={}")
    return project


def test_new_logs_continue_the_last_encoder_beside_as_many_old_dialogues(continued):
    counts = continued.counts("pretrain")
    assert (counts["parent"], counts["new_dialogues"], counts["replayed_dialogues"]) == (continued.first.name, 10, 10)
    assert (counts["corpus_dialogues"], counts["steps"]) == (20, 4)
    assert len(np.load(continued.output("pretrain") / "learned.npy")) == 50
    lineage = Manifest.read(continued.output("pretrain") / "manifest.json").lineage
    assert [(each.stage, [name.rpartition("/")[2] for name in each.sources]) for each in lineage] == [
        ("pretrain", ["b.jsonl"]),
        ("pretrain", ["a.jsonl"]),
        ("tokenizer", ["a.jsonl"]),
    ]


def test_it_stays_cached_once_its_parent_is_freed(continued, tmp_path):
    project = continued.copy(tmp_path / "copy")
    assert project.run(*SETTINGS, "tasks={}", "keep.days=0") == project.run(*SETTINGS, "tasks={}") == []
    assert len(list(project.work.glob("pretrain/*/"))) == 1


def test_an_encoder_that_has_seen_what_is_now_dev_is_not_continued(continued, tmp_path):
    project = continued.copy(tmp_path / "copy")
    project.add_log("c", seed=6)
    write_jsonl(project.folder / "dev.jsonl", generate_chats(3, seed=5, labelled=True))
    settings = (*SETTINGS, "tasks.intent.dev=dev.jsonl")
    for stage in ("anonymize", "shard", "encode", "pretrain"):
        project.run(*settings, only=stage)
    assert (project.counts("pretrain")["parent"], project.counts("pretrain")["corpus_dialogues"]) == (None, 57)
