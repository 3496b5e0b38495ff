"""Raw logs to encoded shards, at two sizes and in three shapes: `python benchmarks/scale.py DIALOGUES.jsonl`.

The given dialogues are repeated up to each size. Every copy gets an id and a closing line of its own, so none is
dropped as a duplicate. The CSV holds one message a row, with timestamps, and mixes its conversations.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from stages import measure

SIZES = (1_000_000, 10_000_000)
TURNS_A_FILE = 50_000


def messages(source: Path, turns: int) -> pl.DataFrame:
    one = pl.read_ndjson(source).select("turns", dialogue=pl.int_range(pl.len())).explode("turns").unnest("turns")
    copies = (
        one.with_columns(pl.col("dialogue") + copy * (one["dialogue"].max() + 1))
        for copy in range(turns // len(one) + 1)
    )
    rows = pl.concat(copies).head(turns).with_columns(turn=pl.int_range(pl.len()).over("dialogue"))
    mark = pl.format(" ({} of {})", pl.col("dialogue") % 997, pl.col("dialogue") // 997)
    closes = pl.col("dialogue") != pl.col("dialogue").shift(-1)
    return rows.with_columns(
        id=pl.format("chat-{}", "dialogue"), text=pl.when(closes).then(pl.col("text") + mark).otherwise("text")
    )


def write_json_lines(rows: pl.DataFrame, path: Path) -> None:
    rows.group_by("id", maintain_order=True).agg(turns=pl.struct("role", "text")).write_ndjson(path)


def one_json_file(rows: pl.DataFrame, folder: Path) -> None:
    write_json_lines(rows, folder / "all.jsonl")


def many_json_files(rows: pl.DataFrame, folder: Path) -> None:
    files = rows.with_row_index().with_columns(file=pl.col("index").first().over("dialogue") // TURNS_A_FILE)
    for number, part in enumerate(files.partition_by("file")):
        write_json_lines(part, folder / f"{number}.jsonl")


def one_csv_file(rows: pl.DataFrame, folder: Path) -> None:
    sent = pl.from_epoch(1_770_000_000 + pl.col("dialogue") + 40 * pl.col("turn"))
    rows.select("id", "role", "text", timestamp=sent).sort("timestamp").write_csv(folder / "all.csv")


def main(source: Path) -> None:
    for turns in SIZES:
        rows = messages(source, turns)
        for write in (one_json_file, many_json_files, one_csv_file):
            with TemporaryDirectory() as temporary:
                folder = Path(temporary)
                (folder / "logs").mkdir()
                write(rows, folder / "logs")
                (folder / "pipeline.yaml").write_text("corpus: logs\npretrain: {steps: 0}")
                stages = measure([str(folder / "pipeline.yaml")])["stages"]
            assert stages[-2]["counts"]["turns"] == turns
            each = ", ".join(f"{stage['name']} {stage['seconds']:.1f}" for stage in stages)
            seconds, peak = sum(stage["seconds"] for stage in stages), max(stage["megabytes"] for stage in stages)
            print(f"{turns:,} turns, {write.__name__}: {seconds:.0f} s ({each}), peak {peak:,} MB", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
