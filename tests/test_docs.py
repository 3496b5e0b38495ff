import csv
import json
import re
import runpy
import shlex
import shutil

import pytest
import typer
import yaml
from typer.testing import CliRunner

from chats import ROOT, read_jsonl
from dialoguebert.cli import app
from dialoguebert.data_contracts.config_file import validated
from dialoguebert.data_contracts.dialogue import from_records, to_records
from projects import ONE_TASK, Project

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(language):
    return [
        code for page in PAGES for code in re.findall(f"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    ]


def test_the_config_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts/config_reference.py"))
    assert script["PAGE"].read_text("utf-8") == script["page"]()


@pytest.mark.parametrize("example", examples("yaml"))
def test_example_configs_are_valid(example):
    settings = yaml.safe_load(example)
    assert validated(settings).model_fields_set >= set(settings)


def test_the_example_dialogue_is_in_the_format():
    records = [json.loads(example) for example in examples("json")]
    assert to_records(from_records(records)) == records != []


def test_links_lead_somewhere():
    links = [
        page.parent / link for page in PAGES for link in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text("utf-8"))
    ]
    assert [link for link in links if not link.exists()] == []


COMMANDS = [line for code in examples("sh") for line in code.splitlines() if line.startswith("dialoguebert ")]
ON_FILES = ("anonymize", "convert", "embed", "evaluate", "finetune", "init", "predict", "suggest")
"""The others need a server, or a history of models: the tests of the flows and of promotion run them."""


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A project with every file that the examples name."""
    project = Project.create(folder := tmp_path_factory.mktemp("docs"), ONE_TASK)
    project.run("tasks.response={train: logs, steps: 2}")
    for name, task in (("model", "intent"), ("intent-model", "intent"), ("reply-model", "response")):
        shutil.copytree(project.work / "current" / task, folder / name)
    for name in ("exports", "new"):
        shutil.copytree(folder / "logs", folder / name)
    shutil.copy(folder / "logs/a.jsonl", folder / "open-chats.jsonl")
    turns = [turn for each in read_jsonl(folder / "labels/intent.jsonl") for turn in each["turns"] if "intent" in turn]
    for name in ("labels", "train", "test"):
        with (folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("text", "intent"), *((each["text"], each["intent"]) for each in turns[:40])])
    return project


@pytest.mark.parametrize("line", COMMANDS)
def test_example_commands_parse(line):
    _, name, *arguments = shlex.split(line, comments=True)
    assert typer.main.get_command(app).commands[name].make_context(name, arguments).params


@pytest.mark.parametrize("line", [line for line in COMMANDS if line.split()[1] in ON_FILES])
def test_example_commands_on_files_run(line, trained, tmp_path, monkeypatch):
    monkeypatch.chdir(trained.copy(tmp_path / "copy").folder)
    _, *arguments = shlex.split(line.replace("KEY", trained.output("pretrain").name), comments=True)
    small = ["--set", "encoder.size=tiny", "--set", "finetune.steps=2"] * (arguments[0] == "finetune")
    result = CliRunner().invoke(app, [*arguments, *small], catch_exceptions=False)
    assert result.exit_code == 0, result.output


def test_the_python_examples_run(trained, monkeypatch):
    monkeypatch.chdir(trained.folder)
    dialogues = read_jsonl("labels/intent.jsonl")[:5]
    names = {
        "folder": trained.output("pretrain"),
        "dialogues": dialogues,
        "texts": ["Sorry to hear.", "It ships today."],
    }
    for code in examples("python"):
        exec(code, names)
    assert len(names["suggest"](dialogues)) == 5
    assert names["evaluation"].scores
