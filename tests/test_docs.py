import json
import re
import runpy
import shlex

import pytest
import typer
import yaml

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


@pytest.mark.parametrize(
    "line", [line for code in examples("sh") for line in code.splitlines() if line.startswith("dialoguebert ")]
)
def test_example_commands_parse(line):
    _, name, *arguments = shlex.split(line, comments=True)
    assert typer.main.get_command(app).commands[name].make_context(name, arguments).params


def test_the_python_examples_run(tmp_path, monkeypatch):
    project = Project.create(tmp_path, ONE_TASK)
    project.run("tasks.response={train: logs, steps: 2}")
    for name, task in (("model", "intent"), ("intent-model", "intent"), ("reply-model", "response")):
        (tmp_path / name).symlink_to(project.work / "current" / task)
    monkeypatch.chdir(tmp_path)
    dialogues = read_jsonl("labels/intent.jsonl")[:5]
    names = {
        "folder": project.output("pretrain"),
        "dialogues": dialogues,
        "texts": ["Sorry to hear.", "It ships today."],
    }
    for code in examples("python"):
        exec(code, names)
    assert len(names["suggest"](dialogues)) == 5
    assert names["evaluation"].scores
