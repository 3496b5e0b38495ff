"""Reads each test export repeated to 100 MB, and checks every dialogue: `python benchmarks/large_exports.py`.

Each copy gets ids of its own. Compressed formats are repeated as often as the CSV, so they hold 100 MB of rows; a
workbook is split into sheets, as Excel holds about a million rows in each.
"""

import gzip
import json
import re
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import polars as pl
from openpyxl import Workbook, load_workbook
from openpyxl.cell import WriteOnlyCell

from dialoguebert.data_contracts.config import Config
from dialoguebert.tasks.standalone import Inputs

EXPORTS = Path(__file__).parent.parent / "tests" / "cases" / "exports"
CLEAN = [json.loads(line) for line in (EXPORTS / "clean.jsonl").read_bytes().splitlines()]
IDS = b"|".join(re.escape(record["id"].encode()) for record in CLEAN)
COPIES, SHEET_ROWS = 50_000, 1_000_000


def repeat(source: Path, target: Path) -> None:
    prefixes = [f"{copy}/" for copy in range(COPIES)]
    if source.suffix == ".parquet":
        rows = pl.DataFrame({"prefix": prefixes}).join(pl.read_parquet(source), how="cross")
        rows.with_columns(conversation_id=pl.col("prefix") + pl.col("conversation_id")).drop("prefix").write_parquet(
            target
        )
    elif source.suffix == ".xlsx":
        workbook, (header, *rows) = Workbook(write_only=True), load_workbook(source).active.values
        for copy, prefix in enumerate(prefixes):
            if not copy % (SHEET_ROWS // len(rows)):
                sheet = workbook.create_sheet()
                sheet.append(header)
            for row in rows:
                sheet.append([prefix + row[0], *(as_text_cell(sheet, cell) for cell in row[1:])])
        workbook.save(target)
    elif source.suffix == ".csv":
        content = source.read_bytes()
        start = re.search(b"(?m)^(?:%b)[,;]" % IDS, content).start()
        marked = re.sub(b"(?m)^(?=(?:%b)[,;])" % IDS, b"\0", content[start:])
        target.write_bytes(content[:start] + b"".join(marked.replace(b"\0", prefix.encode()) for prefix in prefixes))
    else:
        content = gzip.decompress(source.read_bytes()) if source.suffix == ".gz" else source.read_bytes()
        marked = re.sub(b'("id": ")', b"\\1\0", content)
        copies = [marked.replace(b"\0", prefix.encode()) for prefix in prefixes]
        whole = (
            b"[%b]" % b",".join(copy.strip()[1:-1] for copy in copies) if source.suffix == ".json" else b"".join(copies)
        )
        target.write_bytes(gzip.compress(whole, 1) if source.suffix == ".gz" else whole)


def as_text_cell(sheet, value):
    """openpyxl would write "=1+1" as a formula."""
    if not str(value).startswith("="):
        return value
    cell = WriteOnlyCell(sheet, value)
    cell.data_type = "s"
    return cell


def main() -> None:
    expected = {
        json.dumps([record["id"], [[turn["role"], turn["text"]] for turn in record["turns"]]]): COPIES
        for record in CLEAN
    }
    for source in sorted(EXPORTS.iterdir()):
        with TemporaryDirectory() as folder:
            target = Path(folder, source.name)
            repeat(source, target)
            started = perf_counter()
            tables = list(Inputs([str(target)], Config()))
            seconds, megabytes = perf_counter() - started, target.stat().st_size / 1e6
        turns = pl.col("turns").list.eval(pl.concat_list(pl.element().struct["role"], pl.element().struct["text"]))
        frame = pl.concat(map(pl.DataFrame, tables)).select(pl.col("id").str.replace("^[0-9]+/", ""), turns)
        found = Counter(
            {json.dumps([name, said]): count for name, said, count in frame.group_by("id", "turns").len().iter_rows()}
        )
        print(
            f"{source.name}: {megabytes:.0f} MB in {seconds:.1f} s, {'equal' if found == expected else 'DIFFERENT'}",
            flush=True,
        )


if __name__ == "__main__":
    main()
