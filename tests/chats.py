"""Small dialogues and files for the tests."""

import json
import os
from pathlib import Path

import pytest

from dialoguebert.data_contracts.config import ReadConfig
from dialoguebert.data_contracts.dialogue import to_records
from dialoguebert.tasks.reading.reader import Reader, readable_sources

ROOT = Path(__file__).parent.parent
CASES = ROOT / "tests" / "cases"
DATA = Path(os.environ.get("DIALOGUEBERT_DATA", ROOT.parent / "shared" / "data"))
HUB_MODEL = "google/bert_uncased_L-2_H-128_A-2"

needs_public_data = pytest.mark.skipif(not DATA.is_dir(), reason="the public data sets are not here")


def dialogue(*texts, id="1", **fields):
    """The customer and the agent, in turn."""
    turns = [{"role": ("customer", "agent")[n % 2], "text": text} for n, text in enumerate(texts)]
    return {"id": id, "turns": turns, **fields}


def write_jsonl(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def read_jsonl(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def reader_of(path, label=None, **settings):
    (source,) = readable_sources([str(path)])
    return Reader(source, ReadConfig(**settings), label)


def read(path, **settings):
    return [record for table in reader_of(path, **settings) for record in to_records(table)]
