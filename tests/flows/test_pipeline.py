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

import projects
from chats import dialogue, read_jsonl, write_jsonl
from dialoguebert.data_contracts.dialogue import checked
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.demo.chats import generate_chats
from dialoguebert.flows.ablate import ablate
from dialoguebert.flows.pipeline import pipeline, stage
from dialoguebert.flows.predict import predict
from dialoguebert.tasks import display, prefect_runner
from dialoguebert.tasks.history import read_history
from dialoguebert.tasks.stages import encode
from projects import DATA, eventually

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
INTENT, RESPONSE = (
    [f"{step}:{task}" for step in ("finetune", "evaluate", "promote")] for task in ("intent", "response")
)
STAGES = [*DATA, "pretrain", *INTENT, "negatives:response", *RESPONSE, "report"]


class Project(projects.Project):
    def summarise(self, overrides, only="", start="", **options):
        if not (only or start):
            return pipeline(str(self.path), overrides, **options)
        step, _, task = (only or start).partition(":")
        return stage(step, task, bool(start), overrides=overrides, config_path=str(self.path), **options)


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
        summary = ablate(str(project.path), ("ablate.seeds=1", *overrides), **options)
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
    assert project.run() == [name for name in STAGES if name not in ("tokenizer", "negatives:response")]
    assert project.stages["anonymize"]["reason"].endswith("logs/c.jsonl is new")
    assert project.stages["anonymize"]["parts"] == {"ran": 1, "cached": 6}
    assert project.stages["shard"]["parts"] == {"ran": 1, "cached": 2}


@pytest.mark.parametrize(("split", "expected"), [("train", INTENT), ("test", INTENT[1:2])])
def test_a_corrected_label_reruns_its_task_and_not_pretraining(project, split, expected):
    records = read_jsonl(project.folder / f"labels/{split}.jsonl")
    records[0]["turns"][0]["intent"] = "corrected"
    write_jsonl(project.folder / f"labels/{split}.jsonl", records)
    project.run(dry_run=True)
    assert project.having("stale") == project.run() == ["anonymize", *expected, "report"]


def test_a_changed_setting_reruns_what_uses_it(project):
    assert project.run("tasks.response.negatives=3") == [*RESPONSE, "report"]
    assert project.stages["finetune:response"]["reason"] == "tasks.response.negatives changed"
    assert set(project.run()) <= {"promote:response", "report"}  # the earlier model is kept, and competes again
    assert project.run("pretrain.steps=3", dry_run=True) == []
    assert project.having("stale") == ["pretrain", *INTENT, *RESPONSE, "report"]


@pytest.mark.parametrize(
    "name", ["anonymize", "tokenizer", "encode", "pretrain", "negatives:response", "finetune:intent"]
)
def test_a_deleted_output_is_rebuilt_the_same_so_nothing_else_reruns(project, name):
    shutil.rmtree(project.output(name))
    assert project.run() == [name, "report"]
    assert project.stages[name]["reason"] == "its output was missing"


def test_a_truncated_shard_is_rebuilt(project):
    for path in (project.folder / "work").glob("**/shard/*/*00000.parquet"):
        path.write_bytes(path.read_bytes()[:100])
    assert project.run() == ["shard", "report"]


def test_one_stage_runs_alone_unless_it_needs_a_stale_one(project):
    assert project.run(only="encode", force=True) == ["encode"]
    assert Path(project.summary["report"]).exists()
    assert project.run(start="evaluate", force=True) == [*INTENT[1:], *RESPONSE[1:], "report"]
    assert project.run(start="evaluate:intent", force=True) == [*INTENT[1:], "report"]
    assert project.run("tokenizer.vocab_size=650", only="tokenizer") == ["tokenizer"]
    assert project.summary["stale"] == ["encode", "pretrain", *INTENT, *RESPONSE]
    with pytest.raises(UserError, match=r"needs `tokenizer`.*tokenizer.vocab_size changed.*--from tokenizer"):
        project.run("tokenizer.vocab_size=700", only="pretrain")


def failed_tasks(name):
    with get_client(sync_client=True) as client:
        runs = client.read_task_runs(sort=TaskRunSort.EXPECTED_START_TIME_DESC)
    return [run for run in runs if (run.name, run.state_name) == (name, "Failed")]


def test_a_passing_fault_is_retried_and_bad_input_is_not(project, monkeypatch):
    monkeypatch.setattr(prefect_runner, "retried", prefect_runner.retried.with_options(retry_delay_seconds=0))
    faults, real = [], encode.encode_shard

    def flaky(*arguments):
        if faults:
            raise faults.pop()
        return real(*arguments)

    monkeypatch.setattr(encode, "encode_shard", flaky)
    faults += [OSError("the disk blinked")] * 2
    assert project.run(only="encode", force=True) == ["encode"]
    faults += [UserError("bad input")] * 100
    with pytest.raises(UserError, match="bad input"):
        project.run(only="encode", force=True)
    assert len(attempts := eventually(lambda: failed_tasks("encode"))) == 1
    assert attempts[0].run_count == 1


def test_a_corpus_alone_and_tasks_alone_both_work(project):
    assert project.run("tasks={}", "pretrain.steps=0") == ["anonymize", "report"]
    assert list(project.stages) == [*DATA, "report"]
    write_jsonl(project.folder / "few.jsonl", [dialogue(f"hi {n}", f"hello {n}") for n in range(10)])
    ran = project.run("corpus=[]", "tasks={response: {train: few.jsonl}}")
    assert ran == ["anonymize", "tokenizer", "negatives:response", *RESPONSE, "report"]


def test_the_predict_flow_uses_the_current_model_and_keeps_raw_text_out_of_the_project(project):
    write_jsonl(project.folder / "today.jsonl", [dialogue("where is my parcel", id="7")])
    counts = predict("today.jsonl", "intent", config_path=str(project.path))
    assert (counts["version"], counts["dialogues"]) == (1, 1)
    assert read_jsonl(project.folder / "predictions.jsonl")[0]["turns"][0]["intent"]
    project.path.write_text(project.path.read_text().replace("corpus: logs", "corpus: [logs, more/*.jsonl]"))
    for task, out, message in [
        ("", "a.jsonl", "Name one task"),
        ("intent", "work/a.jsonl", "raw text"),
        ("intent", "logs/new.jsonl", "would learn from"),
        ("intent", "more/new.jsonl", "would learn from"),
    ]:
        with pytest.raises(UserError, match=message):
            predict("today.jsonl", task, out, str(project.path))
