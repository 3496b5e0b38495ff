"""Promotion, rollback, status, cleaning and the report, with a weak and a strong model that are trained once."""

import json
import re
import shutil

import pytest
from typer.testing import CliRunner

import dialoguebert
from chats import read_jsonl, write_jsonl
from dialoguebert.cli import app
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.tasks.workdir import run_lock
from projects import ONE_TASK, Project

STRONG = ("tasks.intent.steps=40", "tasks.intent.batch_size=16")
HOSTILE = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("trained"), ONE_TASK)
    (project.add_log("<b>", seed=2)).open("a").write("not JSON\n")
    records = read_jsonl(project.folder / "labels/intent.jsonl")
    for turn in (turn for record in records for turn in record["turns"] if "intent" in turn):
        turn.update(text=f"{turn['text']} {HOSTILE} zq.planted@example.org", intent=f"<i>{turn['intent']}")
        del turn["entities"]
    write_jsonl(project.folder / "labels/intent.jsonl", records)
    project.run()
    project.weak = project.contents("finetune:intent")["model.safetensors"]
    project.run(*STRONG)
    project.strong = project.contents("finetune:intent")["model.safetensors"]
    return project


@pytest.fixture
def project(trained, tmp_path):
    return trained.copy(tmp_path / "copy")


def served(project):
    return (project.work / "current/intent/model.safetensors").read_bytes()


def command(project, *arguments, settings=STRONG):
    options = [part for each in settings for part in ("--set", each)]
    return CliRunner().invoke(app, [*arguments, str(project.path), *options], catch_exceptions=False).stdout


def test_a_better_model_is_promoted_and_a_worse_one_is_not(trained, project):
    better = trained.counts("promote:intent")
    assert better["dev"]["accuracy"] > better["previous"]["accuracy"]
    assert served(project) == trained.strong
    assert project.run() == ["promote:intent", "report"]
    worse = project.counts("promote:intent")
    assert (worse["promoted"], worse["dev"], worse["previous"]) == (False, better["previous"], better["dev"])
    assert served(project) == trained.strong
    assert dialoguebert.load(project.work / "current/intent").predict(["cancel it"])[0]["turns"][0]["intent"]


def test_the_current_model_is_scored_anew_on_todays_dev_data(trained, project):
    records = read_jsonl(project.folder / "labels/intent.jsonl")
    for turn in (turn for record in records for turn in record["turns"] if "intent" in turn):
        turn["intent"] = turn["intent"].upper()
    write_jsonl(project.folder / "labels/intent.jsonl", records)
    project.run()
    counts = project.counts("promote:intent")
    assert (counts["promoted"], counts["previous"]["accuracy"], counts["current_version"]) == (True, 0, 3)
    assert counts["dev"]["accuracy"] < trained.counts("promote:intent")["dev"]["accuracy"]


def test_a_rollback_holds_through_later_runs_until_it_is_undone(trained, project):
    command(project, "rollback", "intent")
    project.run(*STRONG)
    assert served(project) == trained.weak
    assert "rolled back" in project.counts("promote:intent")["verdict"]
    with pytest.raises(UserError, match="no earlier version"):
        command(project, "rollback", "intent")
    with pytest.raises(UserError, match="Did you mean `intent`"):
        command(project, "rollback", "intnet")
    command(project, "rollback", "intent", "--to", "2")
    assert served(project) == trained.strong


def test_the_current_model_outlasts_the_cache_and_is_mended_from_it(trained, project):
    (project.work / "current/intent/model.safetensors").write_bytes(b"damaged")
    assert "current, damaged" in command(project, "status")
    assert project.run(*STRONG) == ["promote:intent", "report"]
    shutil.rmtree(project.work / "finetune")
    assert served(project) == trained.strong


def test_status_traces_models_to_their_files_and_names_those_trained_on_a_removed_one(project):
    def models():
        return json.loads(command(project, "status", "--json"))["models"]

    current = models()[0]
    assert (current["name"], current["version"], current["state"]) == ("intent", 2, "current")
    assert [
        (step["stage"], sorted(name.rpartition("/")[2] for name in step["sources"])) for step in current["lineage"]
    ] == [
        ("finetune:intent", ["intent.jsonl"]),
        ("pretrain", ["<b>.jsonl", "a.jsonl"]),
        ("tokenizer", ["<b>.jsonl", "a.jsonl"]),
    ]
    (project.folder / "logs/a.jsonl").rename(project.folder / "logs/moved.jsonl")
    assert not any(model["removed_sources"] for model in models())
    (project.folder / "logs/moved.jsonl").unlink()
    said = command(project, "status")
    assert re.search(r"removed data \(.*a\.jsonl\): intent version 2, intent version 1, pretrain, tokenizer", said)


def test_clean_frees_only_what_nothing_uses(trained, project):
    (own := project.work / "finetune/notes.txt").write_text("mine")
    with run_lock(project.work):
        assert json.loads(command(project, "clean", "--json")) == {"removed": [], "bytes": 0}
    planned = json.loads(command(project, "clean", "--dry-run", "--json"))
    assert len(list(project.work.glob("finetune/intent/*/"))) == 2
    assert json.loads(command(project, "clean", "--json")) == planned
    assert planned["bytes"] > len(trained.weak)
    assert len(list(project.work.glob("finetune/intent/*/"))) == 1
    assert (project.run(*STRONG), own.exists()) == ([], True)
    command(project, "rollback", "intent")
    assert served(project) == trained.weak


def test_only_the_last_few_promoted_models_stay(project):
    for _ in range(2):
        (project.work / "current/intent/config.json").write_text("damaged, so that the next run promotes")
        project.run(*STRONG, "keep.models=2")
    assert sorted(path.name for path in project.work.glob("promoted/intent/[0-9]")) == ["3", "4"]


def test_the_report_is_one_file_whose_text_is_anonymised_and_escaped(trained):
    page, verdict = (trained.work / "report.html").read_text(), trained.counts("promote:intent")
    for expected in ("tasks.intent.steps changed", "Rejected rows", "EMAIL", "<polyline", "tf-idf", "Confusions"):
        assert expected in page
    assert verdict["verdict"] in page
    assert f">{verdict['previous']['accuracy']:.1f}<" in page
    assert all(escaped in page for escaped in ("&lt;script&gt;", "&lt;i&gt;", "&lt;b&gt;.jsonl"))
    assert not re.search(r"<script|<i>|<b>\.jsonl|zq\.planted| src=|href=\"[^#]", page)
