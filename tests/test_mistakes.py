"""A newcomer's usual mistakes each get one clear message, before any long work."""

import pytest

from chats import dialogue, write_jsonl
from dialoguebert.data_contracts.errors import UserError
from projects import ONE_TASK, Project


@pytest.fixture
def project(tmp_path):
    return Project.create(tmp_path, ONE_TASK)


def test_one_label_is_refused_before_pretraining(project):
    records = [{"turns": [{"text": f"hello {n} times", "intent": "greet"}]} for n in range(30)]
    write_jsonl(project.folder / "labels/intent.jsonl", records)
    with pytest.raises(UserError, match=r"Task `intent`: .* two different `intent` labels, and has 1"):
        project.run()
    assert not list(project.work.glob("pretrain/.*/scratch/*"))


def test_a_batch_that_cannot_fit_is_refused_with_its_cure(project):
    with pytest.raises(UserError, match=r"One batch needs over [\d,]+ GB.*`pretrain.accumulation`"):
        project.run("pretrain.batch_size=100000000")


def test_ten_dialogues_get_a_warning_and_no_long_training(project, caplog):
    write_jsonl(project.folder / "logs/a.jsonl", [dialogue(f"hi {n}", f"hello {n}") for n in range(10)])
    project.run("tasks={}", "pretrain={}")
    assert "10 dialogues teach a new encoder little" in caplog.text
    assert project.counts("pretrain")["steps"] == 7
