"""Reads one file to the end, and accounts for every row: rows read = rows kept + rows rejected."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from dialoguebert.data_contracts.config import ReadConfig
from dialoguebert.data_contracts.dialogue import faults, flatten
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.data_contracts.manifest import Counts
from dialoguebert.data_contracts.ragged import Ints
from dialoguebert.tasks.reading.chunks import CHUNK_ROWS, Chunk, Input
from dialoguebert.tasks.reading.cleaning import UNKNOWN_ROLE, cleaned, with_speakers_as_roles
from dialoguebert.tasks.reading.columns import Recognizer
from dialoguebert.tasks.reading.formats import FORMATS
from dialoguebert.tasks.reading.grouping import conversations
from dialoguebert.tasks.reading.nesting import nested
from dialoguebert.tasks.reading.sources import Source, find_sources

REJECTED = pl.Schema({"line": pl.Int64(), "reason": pl.Categorical()})
FEW_TURNS = 10

log = logging.getLogger(__name__)


def readable_sources(locations: Iterable[str], avoid: Path | None = None) -> list[Source]:
    sources = find_sources(locations, FORMATS, avoid)
    for source in sources:
        if source.suffix not in FORMATS:
            raise UserError(f"The format of {source.name} is not known. Its name must end in {', '.join(FORMATS)}.")
    return sources


class Reader:
    """Iterate over it once for tables of dialogues; then it holds the counts."""

    def __init__(self, source: Source, config: ReadConfig, label: str | None = None, id_prefix: str = "") -> None:
        self.input = Input(source, config, Recognizer(source.name, config.columns, label))
        self.id_prefix = id_prefix
        self.rows = self.dialogues = self.turns = 0
        self.rejections = [pl.DataFrame(schema=REJECTED)]
        self.unknown_roles: Counter[str] = Counter()

    def __iter__(self) -> Iterator[pa.Table]:
        has_text = False
        for table in self.tables():
            self.dialogues += len(table)
            texts = flatten(table["turns"])[0].field("text")
            self.turns += len(texts)
            has_text = has_text or bool(pc.max(pc.binary_length(texts)).as_py())
            if len(table):
                yield table
        self.require_few_rejected(self.input.config.max_rejected)
        if self.turns > FEW_TURNS and not has_text:
            raise UserError(f"Every message of {self.input.source.name} is empty. Check `read.columns.text`.")

    @property
    def rejected(self) -> pl.DataFrame:
        """The line of each rejected row and the reason, without its text."""
        return pl.concat(self.rejections).cast({"reason": pl.String}).sort("line", "reason")

    @property
    def counts(self) -> Counts:
        reasons = self.rejected.group_by("reason", maintain_order=True).agg(pl.len(), lines=pl.col("line").head(5))
        rejected = {reason: {"rows": rows, "first_lines": lines} for reason, rows, lines in reasons.iter_rows()}
        return {"rows": self.rows, "rejected": rejected, "dialogues": self.dialogues, "turns": self.turns}

    def tables(self) -> Iterator[pa.Table]:
        chunks = self.counted(FORMATS[self.input.source.suffix](self.input))
        for chunk in chunks:
            if chunk.dialogues is not None:
                lines = self.rows - len(chunk.dialogues) + 1 + np.arange(len(chunk.dialogues))
                yield self.without_faults(chunk.dialogues, {}, pl.DataFrame({"dialogue": lines, "line": lines}))
            elif chunk.whole:
                yield from self.nest([self.usable(chunk).with_columns(dialogue="row")])
            else:
                messages = (self.usable(each) for part in ([chunk], chunks) for each in part)
                yield from self.nest(conversations(messages, self.input.source.name))

    def counted(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        for chunk in chunks:
            self.rejections.append(pl.DataFrame(chunk.rejected, REJECTED, orient="row"))
            self.rows += len(chunk.rejected)
            if self.rows >= CHUNK_ROWS:
                self.require_few_rejected(max(0.5, self.input.config.max_rejected))  # no need to read on
            if chunk.dialogues is not None:
                self.rows += len(chunk.dialogues)
                yield chunk
            elif chunk.messages is not None and len(chunk.messages):
                chunk.messages = chunk.messages.with_columns(row=pl.col("line").rle_id().cast(pl.Int64) + self.rows)
                self.rows = chunk.messages["row"][-1] + 1
                yield chunk

    def usable(self, chunk: Chunk) -> pl.DataFrame:
        """One bad turn rejects its whole record, because labels refer to turns by index."""
        assert chunk.messages is not None
        messages = cleaned(chunk.messages, self.input.config, whole=chunk.whole)
        bad = messages.filter(pl.col("problem").is_not_null())
        if len(bad):
            self.rejections.append(bad.unique("row", keep="first").select("line", reason="problem").cast(REJECTED))
            if "given_role" in bad:
                self.unknown_roles.update(bad.filter(problem=UNKNOWN_ROLE)["given_role"])
            messages = messages.join(bad, "row", "anti", maintain_order="left")
        return messages.drop("problem", "given_role", strict=False)

    def nest(self, frames: Iterable[pl.DataFrame]) -> Iterator[pa.Table]:
        for messages in frames:
            if len(messages):
                default_id = self.id_prefix + pl.col("line").cast(pl.String)
                table, problems = nested(with_speakers_as_roles(messages, self.input.config), default_id)
                yield self.without_faults(table, problems, messages)

    def without_faults(self, table: pa.Table, problems: Mapping[str, Ints], messages: pl.DataFrame) -> pa.Table:
        keep = np.ones(len(table), np.bool_)
        for reason, rows in (dict(problems) | faults(table)).items():
            if len(rows := rows[keep[rows]]):
                keep[rows] = False
                own = messages.filter(pl.col("dialogue").rle_id().is_in(rows.tolist())).unique(["dialogue", "line"])
                self.rejections.append(own.select("line", reason=pl.lit(reason)).cast(REJECTED))
        return table if keep.all() else table.filter(keep)

    def require_few_rejected(self, share: float) -> None:
        rejected = sum(map(len, self.rejections))
        if rejected > max(share * self.rows, 1 if share else 0) or 0 < rejected == self.rows:
            details = describe_rejected(self.input.source.name, self.counts) + self.role_hint()
            raise UserError(f"Too many rows of {details}\nMend them, or raise `read.max_rejected`.")

    def role_hint(self) -> str:
        """Only a handful of recurring single words is safe to quote: anything else may be a name or a message."""
        roles = [role for role, count in self.unknown_roles.items() if count > 1 and role.isalpha()]
        if not roles or len(self.unknown_roles) > 4:
            return ""
        return f"\nUnknown roles: {', '.join(roles)}. Write, say, `--set read.roles.{roles[0]}=agent`."


def describe_rejected(name: str, counts: Mapping[str, Any]) -> str:
    lines = [
        f"  line {', '.join(map(str, found['first_lines']))}"
        + (f" and {more} more" if (more := found["rows"] - len(found["first_lines"])) else "")
        + f": {reason}"
        for reason, found in counts["rejected"].items()
    ]
    rejected = sum(found["rows"] for found in counts["rejected"].values())
    return "\n".join([f"{name} were rejected, {rejected} of {counts['rows']}:", *lines])


def warn_of_losses(name: str, counts: Mapping[str, Any], full_list: Path | None = None) -> None:
    if counts["rejected"]:
        log.warning(
            "Some rows of %s%s", describe_rejected(name, counts), f"\n  All are in {full_list}" if full_list else ""
        )
    elif not counts["rows"]:
        log.warning("%s holds no dialogues.", name)
