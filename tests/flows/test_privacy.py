"""Raw text stays where it was."""

import os
import subprocess
import sys
import traceback

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from chats import dialogue, reader_of, write_jsonl
from dialoguebert.data_contracts.config import AnonymizeConfig
from dialoguebert.tasks.anonymizing.anonymizer import Anonymizer
from dialoguebert.tasks.caching.stage import Build
from dialoguebert.tasks.stages.anonymize import anonymize_file

PLANTED = {
    "name": "Zuleika Okonkwo",
    "email": "zq.planted@example.org",
    "phone": "312-555-0147",
    "card": "4000056655665556",
    "password": "Tulip!Harbour42",
    "address": "4817 Larkspur Hollow Drive",
    "column": "unmapped-secret-note",
    "denied": "Bluejay",
}
PARTS = [
    "zuleika",
    "okonkwo",
    "zq.planted",
    "555-0147",
    "4000056655665556",
    "harbour42",
    "larkspur",
    "unmapped-secret",
    "bluejay",
]
CONFIG = f"""
corpus: ../raw/logs.csv
anonymize: {{deny: [{PLANTED["denied"]}]}}
encoder: {{size: tiny}}
pretrain: {{steps: 2, batch_size: 4}}
tasks: {{intent: {{train: ../raw/labels.jsonl, steps: 2}}}}
"""


def contents(path):
    """Compressed files are searched as they read, too."""
    table = pq.read_table(path) if path.suffix == ".parquet" else pa.table({})
    return (path.read_bytes() + str(table.to_pylist()).encode()).lower()


def test_planted_values_reach_no_work_folder_temporary_file_log_tokenizer_or_database(tmp_path):
    raw, project = tmp_path / "raw", tmp_path / "project"
    for folder in (raw, project, project / "tmp"):
        folder.mkdir()
    lines = [
        "my name is {name} and my card is {card}",
        "mail {email} or ring {phone}",
        "my password is {password}",
        "ship {denied} to {address}",
    ]
    lines = [line.format(**PLANTED) for line in lines]
    rows = [
        f"{n}.{PLANTED['email']},customer,{PLANTED['name']},{line} ({n} times),{PLANTED['column']}\n"
        for n in range(40)
        for line in lines
    ]
    failing = f"{PLANTED['email']},{PLANTED['name']},{PLANTED['phone']},{lines[0]},{PLANTED['column']}\n"
    labelled = [dialogue(f"{lines[n % 4]} ({n} days)", id=PLANTED["phone"]) for n in range(40)]
    for n, record in enumerate(labelled):
        record["turns"][0]["intent"] = f"intent {n % 2}"
    write_jsonl(raw / "labels.jsonl", [*labelled, {"turns": [{"text": lines[0], "entities": lines[1]}]}])
    (project / "pipeline.yaml").write_text(CONFIG)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    environment |= {
        "PREFECT_HOME": str(project / "prefect"),
        "TMPDIR": str(project / "tmp"),
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "DEBUG",
    }

    def run(failing_rows):
        (raw / "logs.csv").write_text("chat_id,role,speaker,text,notes\n" + "".join(rows) + failing * failing_rows)
        with (project / "output.log").open("ab") as log:
            return subprocess.run(
                [sys.executable, "-m", "dialoguebert", "run"],
                cwd=project,
                env=environment,
                stdout=log,
                stderr=log,
                check=False,
            ).returncode

    assert [run(failing_rows=50), run(failing_rows=1)] == [1, 0]
    files = {path: contents(path) for path in project.rglob("*") if path.is_file() and path.name != "pipeline.yaml"}
    assert b"too many rows" in files[project / "output.log"]
    assert any(b"too many rows" in content for path, content in files.items() if path.name.startswith("prefect.db"))
    assert {"tokenizer.model", "model.safetensors", "predictions.jsonl"} <= {path.name for path in files}
    assert [(path, part) for path, content in files.items() for part in PARTS if part.encode() in content] == []


def test_an_unexpected_error_does_not_quote_the_text(tmp_path, monkeypatch):
    monkeypatch.setattr(Anonymizer, "apply", lambda self, table, **_: int(str(table["turns"].to_pylist())))
    reader = reader_of(write_jsonl(tmp_path / "a.jsonl", [dialogue(PLANTED["name"])]))
    with pytest.raises(RuntimeError, match="ValueError while anonymising") as error:
        anonymize_file(reader, Anonymizer(AnonymizeConfig()), Build(tmp_path, tmp_path), labelled=False)
    assert PLANTED["name"] not in "".join(traceback.format_exception(error.value))
