"""The pipeline on a real Prefect server. It is trained once; each test then changes a copy of the project."""

import re
import shutil
import time
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from prefect.client.orchestration import get_client
from prefect.client.schemas.sorting import TaskRunSort
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray

from chats import dialogue, read_jsonl, write_jsonl
from dialoguebert.data_contracts.dialogue import checked
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.data_contracts.manifest import Manifest
from dialoguebert.demo.chats import generate_chats
from dialoguebert.flows.ablate import ablate
from dialoguebert.flows.pipeline import pipeline
from dialoguebert.tasks import display, runner
from dialoguebert.tasks.history import read_history
from dialoguebert.tasks.stages import encode

CONFIG = """
corpus: logs
tokenizer: {vocab_size: 600}
shard: {turns: 400}
encoder: {size: tiny, max_tokens: 32}
pretrain: {steps: 2, batch_size: 4}
finetune: {steps: 2, batch_size: 4}
tasks:
  intent: {train: labels/train.jsonl, dev: labels/dev.jsonl, test: labels/test.jsonl}
  response: {train: logs/a.jsonl}
"""
DATA = ["anonymize", "shard", "tokenizer", "encode"]
INTENT, RESPONSE = ["finetune:intent", "evaluate:intent"], ["finetune:response", "evaluate:response"]
STAGES = [*DATA, "pretrain", *INTENT, "negatives:response", *RESPONSE]


class Project:
    def __init__(self, folder):
        self.folder = folder

    def run(self, *overrides, **options):
        """The stages that ran."""
        self.summary = pipeline(self.folder / "pipeline.yaml", overrides, **options)
        self.stages = {stage["name"]: stage for stage in self.summary["stages"]}
        return self.having("ran")

    def having(self, status):
        return [name for name, stage in self.stages.items() if stage["status"] == status]

    def output(self, name):
        return Path(self.stages[name]["output"])

    def counts(self, name):
        return Manifest.read(self.output(name) / "manifest.json").counts


@pytest.fixture(scope="module")
def trained(server, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("trained"))
    (project.folder / "pipeline.yaml").write_text(CONFIG)
    first, second = (list(generate_chats(60, seed)) for seed in (0, 1))
    write_jsonl(project.folder / "logs/a.jsonl", [*first, first[0] | {"id": "a repeat within a file"}])
    write_jsonl(project.folder / "logs/b.jsonl", [*second, first[1] | {"id": "a repeat across files"}])
    labelled = list(generate_chats(60, seed=1, labelled=True))  # the dialogues of b.jsonl
    for name, part in (("train", labelled[:50]), ("dev", labelled[50:54]), ("test", labelled[54:])):
        write_jsonl(project.folder / f"labels/{name}.jsonl", part)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(display, "SECONDS_BETWEEN_LINES", 0)
        assert project.run() == STAGES
    return project


@pytest.fixture
def project(trained, tmp_path):
    project = Project(shutil.copytree(trained.folder, tmp_path / "copy"))
    assert project.run() == []
    return project


def test_a_second_run_is_cached_with_the_same_scores_also_in_prefects_eyes(project, trained):
    assert project.having("cached") == STAGES
    assert project.summary["metrics"] == trained.summary["metrics"]
    assert project.stages["anonymize"]["parts"] == {"ran": 0, "cached": 6}
    deadline = time.monotonic() + 60
    with get_client(sync_client=True) as client:
        while len(
            cached := [
                run
                for run in client.read_task_runs(sort=TaskRunSort.EXPECTED_START_TIME_DESC)
                if run.state_name == "Cached"
            ]
        ) < len(STAGES):
            assert time.monotonic() < deadline  # task runs reach the server a moment after they end
    assert {run.name for run in cached} == set(STAGES)


def test_pretraining_shows_in_tensorboard_and_in_prefect(trained):
    history = read_history(trained.output("pretrain"))
    curves = EventAccumulator(
        str(trained.folder / "work/tensorboard/pretrain" / trained.output("pretrain").name)
    ).Reload()
    drawn = {event.step: float(make_ndarray(event.tensor_proto)) for event in curves.Tensors("loss/mlm")}
    assert drawn == pytest.approx({entry["step"]: entry["loss"]["mlm"] for entry in history})
    assert {"held_out_accuracy/res_sel", "pace/tokens_per_second", "pace/seconds_left"} <= set(curves.Tags()["tensors"])
    with get_client(sync_client=True) as client:
        shown = [(each.type, each.description or "", str(each.data)) for each in client.read_artifacts()]
    assert any(kind == "progress" and re.search(r"mlm \d.*held-out.*tokens/s", said) for kind, said, _ in shown)
    assert any("`pretrain`" in said and "held_out_accuracy/mlm" in data for _, said, data in shown)


def test_an_ablation_spends_equal_compute_on_each_row_and_continues_where_it_stopped(project):
    def run(*overrides, **options):
        summary = ablate(project.folder / "pipeline.yaml", ("ablate.seeds=1", *overrides), **options)
        return {stage["name"]: stage for stage in summary["stages"]}, summary["table"]

    stages, table = run("ablate.rows=[own]", dry_run=True)
    assert (stages["ablate:own:0"]["output"], table) == (str(project.output("pretrain")), [])

    smaller = ("tasks={intent: {train: labels/train.jsonl, dev: labels/dev.jsonl, sample: 20}}", "pretrain.steps=8")
    run(*smaller, "ablate.rows=[none]")
    stages, (none, mlm) = run(*smaller, "ablate.rows=[none, mlm]")
    assert [name for name, stage in stages.items() if stage["status"] == "ran"] == [
        "ablate:mlm:0",
        "trial:mlm:intent:0",
    ]
    assert (none["steps"], none["fewer_errors"], mlm["metric"]) == (0, 0, "accuracy")
    assert mlm["steps"] > 8  # its steps are cheaper than those of all five objectives
    trial = stages["trial:mlm:intent:0"]
    assert (trial["counts"]["train_dialogues"], trial["counts"]["validation"]) == (20, {})
    assert mlm["scores"] == [trial["counts"]["dev"]["accuracy"]]
    assert not list(Path(trial["output"]).glob("*.safetensors"))


def test_shards_hold_each_dialogue_once_and_pretraining_skips_dev_and_test(trained):
    shards = [checked(pq.read_table(path), path) for path in trained.output("shard").glob("*.parquet")]
    assert len(shards) > 2
    assert sum(map(len, shards)) == 121
    assert trained.counts("shard") | {"shards": 0} == {"dialogues": 120, "duplicates": 2, "shards": 0}
    held_out = (
        10
        + trained.counts("finetune:response")["dev_dialogues"]
        + trained.counts("evaluate:response")["test_dialogues"]
    )
    assert 120 - trained.counts("pretrain")["corpus_dialogues"] in (
        held_out,
        held_out - 1,
    )  # the repeat may count twice


def test_touching_moving_or_copying_a_source_reruns_nothing(project):
    (project.folder / "logs/a.jsonl").touch()
    (project.folder / "logs/b.jsonl").rename(project.folder / "logs/0.jsonl")
    shutil.copy(project.folder / "logs/a.jsonl", project.folder / "logs/z.jsonl")
    assert project.run("pretrain.processes=2") == []


def test_a_new_file_is_the_only_one_read_and_reruns_all_that_stands_on_the_corpus(project):
    write_jsonl(project.folder / "logs/c.jsonl", generate_chats(5, seed=9))
    assert project.run() == [name for name in STAGES if name != "negatives:response"]
    assert project.stages["anonymize"]["reason"].endswith("logs/c.jsonl is new")
    assert project.stages["anonymize"]["parts"] == {"ran": 1, "cached": 6}
    assert project.stages["shard"]["parts"] == {"ran": 1, "cached": 2}


@pytest.mark.parametrize(("split", "expected"), [("train", INTENT), ("test", INTENT[1:])])
def test_a_corrected_label_reruns_its_task_and_not_pretraining(project, split, expected):
    records = read_jsonl(project.folder / f"labels/{split}.jsonl")
    records[0]["turns"][0]["intent"] = "corrected"
    write_jsonl(project.folder / f"labels/{split}.jsonl", records)
    assert project.run() == ["anonymize", *expected]


def test_a_changed_setting_reruns_what_uses_it(project):
    assert project.run("tasks.response.negatives=3") == RESPONSE
    assert project.stages["finetune:response"]["reason"] == "tasks.response.negatives changed"
    assert project.run() == []
    assert project.run("pretrain.steps=3", dry_run=True) == []
    assert project.having("stale") == ["pretrain", *INTENT, *RESPONSE]


@pytest.mark.parametrize(
    "name", ["anonymize", "tokenizer", "encode", "pretrain", "negatives:response", "finetune:intent"]
)
def test_a_deleted_output_is_rebuilt_the_same_so_nothing_else_reruns(project, name):
    shutil.rmtree(project.output(name))
    assert project.run() == [name]
    assert project.stages[name]["reason"] == "its output was missing"


def test_a_truncated_shard_is_rebuilt(project):
    for path in (project.folder / "work").glob("**/shard/*/*00000.parquet"):
        path.write_bytes(path.read_bytes()[:100])
    assert project.run() == ["shard"]


def test_one_stage_runs_alone_unless_it_needs_a_stale_one(project):
    assert project.run(only="encode", force=True) == ["encode"]
    assert project.run(start="evaluate", force=True) == [INTENT[1], RESPONSE[1]]
    with pytest.raises(UserError, match=r"needs `tokenizer`.*tokenizer.vocab_size changed.*--from tokenizer"):
        project.run("tokenizer.vocab_size=700", only="pretrain")


def test_a_passing_fault_is_retried_and_bad_input_is_not(project, monkeypatch):
    monkeypatch.setattr(runner, "run_stage", runner.run_stage.with_options(retry_delay_seconds=0))
    faults, real = [], encode.link

    def flaky(*arguments):
        if faults:
            raise faults.pop()
        real(*arguments)

    monkeypatch.setattr(encode, "link", flaky)
    faults += [OSError("the disk blinked")] * 2
    assert project.run(only="encode", force=True) == ["encode"]
    faults += [UserError("bad input")] * 2
    with pytest.raises(UserError, match="bad input"):
        project.run(only="encode", force=True)
    assert len(faults) == 1


def test_a_corpus_alone_and_tasks_alone_both_work(project):
    assert project.run("tasks={}", "pretrain.steps=0") == ["anonymize"]
    assert list(project.stages) == DATA
    write_jsonl(project.folder / "few.jsonl", [dialogue(f"hi {n}", f"hello {n}") for n in range(10)])
    ran = project.run("corpus=[]", "tasks={response: {train: few.jsonl}}")
    assert ran == ["anonymize", "tokenizer", "negatives:response", *RESPONSE]
