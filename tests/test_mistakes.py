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


def test_a_task_that_fails_does_not_hold_up_the_others_or_the_report(project):
    write_jsonl(
        project.folder / "labels/one.jsonl", [{"turns": [{"text": f"hi {n}", "intent": "a"}]} for n in range(30)]
    )
    tasks = "{bad: {kind: intent, train: labels/one.jsonl}, intent: {train: labels/intent.jsonl, steps: 2}}"
    with pytest.raises(UserError, match="two different `intent` labels"):
        project.run(f"tasks={tasks}", "corpus=[]", "encoder.from=google/bert_uncased_L-2_H-128_A-2")
    assert [path.name for path in project.work.glob("current/*")] == ["intent"]
    assert "finetune:bad failed:</b> The training data needs" in (project.work / "report.html").read_text()
