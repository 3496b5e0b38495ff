import json
import re
import runpy

import pytest
import yaml

from chats import ROOT
from dialoguebert.data_contracts.config_file import validated
from dialoguebert.data_contracts.dialogue import from_records, to_records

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
