"""Replaces the personal values of whole dialogues, with placeholders or with invented values."""

from collections import Counter
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest

from dialoguebert.data_contracts.config import AnonymizeConfig
from dialoguebert.data_contracts.dialogue import ENTITY, flags, flatten, with_column, with_turn_fields
from dialoguebert.data_contracts.errors import UserError, suggestion
from dialoguebert.data_contracts.manifest import digest_of
from dialoguebert.data_contracts.ragged import Flags, offsets_of, owners
from dialoguebert.tasks.anonymizing.finding import find_personal
from dialoguebert.tasks.anonymizing.identifiers import safe_ids
from dialoguebert.tasks.anonymizing.invention import Inventor
from dialoguebert.tasks.anonymizing.lexicon import DATA
from dialoguebert.tasks.anonymizing.placeholders import KINDS
from dialoguebert.tasks.anonymizing.scan import Scan

LABELS = ("intent", "emotion", "entities", "outcome", "reply_to")
TIME = (
    r"^([-\d\s:.,/+TZ年月日上下午]|[ap]m|utc|gmt|at|\d(st|nd|rd|th)"
    "|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6})+$"
)
"""Anything else in a `time` field is dropped: no detector looks there."""
EDITS = pl.Schema({"turn": pl.Int64, "start": pl.Int64, "end": pl.Int64, "new": pl.String})


@dataclass(frozen=True)
class Anonymized:
    dialogues: pa.Table
    with_placeholders: pa.Table
    """The same dialogues, whichever style was asked for."""
    counts: Counter[str]


@dataclass(frozen=True)
class Anonymizer:
    config: AnonymizeConfig

    def __post_init__(self) -> None:
        for kind in self.config.keep:
            if kind not in KINDS:
                raise UserError(f"anonymize.keep: there is no kind `{kind}`. {suggestion(kind, KINDS)}")
        for kind, pattern in self.config.patterns.items():
            try:
                pl.Series([""]).str.contains(pattern)
            except pl.exceptions.PolarsError as error:
                cause = str(error).partition("error: ")[2].rpartition("error: ")[2].splitlines()[0]
                raise UserError(f"anonymize.patterns.{kind} is not a usable regular expression: {cause}.") from None

    def settings(self) -> dict[str, Any]:
        """For a cache key, which is stored: the user's lists may be personal, so only their digests go in."""
        if not self.config.enabled:
            return {"anonymize.enabled": False}
        return {name: digest_of(value) for name, value in self.config.keyed("anonymize").items()} | {
            "the tagger": data_digest()
        }

    def apply(self, dialogues: pa.Table, invent: bool | None, salt: int = 0) -> Anonymized:
        """With `invent` None, the dialogues that have labels get invented values. `salt` varies what is invented."""
        if not self.config.enabled:
            return Anonymized(dialogues, dialogues, Counter())
        scan = Scan(dialogues)
        spans, named = find_personal(scan, self.config)
        ids = safe_ids(pl.Series(dialogues["id"]), pl.concat([spans, named]))
        dialogues = with_column(dialogues, "id", ids.to_arrow())

        placeholder = pl.format("<{}_{}>", "kind", "number")
        edits, renamed = (each.with_columns(new=placeholder) for each in (spans, named))
        masked = rewritten(dialogues, scan, edits, renamed)
        counts = Counter(dict(spans["kind"].value_counts().iter_rows())) + Counter(
            SPEAKER=named.n_unique(["dialogue", "number"])
        )
        inventing = pl.Series(has_labels(dialogues) if invent is None else np.full(len(dialogues), invent))
        if not inventing.any():
            return Anonymized(masked, masked, counts)

        chosen = pl.lit(inventing).gather(pl.col("dialogue"))
        new_edits, new_names = invented(scan, masked, edits.filter(chosen), renamed.filter(chosen), salt)
        edits = pl.concat([edits.filter(~chosen).select(*EDITS), new_edits]).sort("start")
        renamed = pl.concat([renamed.filter(~chosen).select("turn", "new"), new_names])
        return Anonymized(rewritten(dialogues, scan, edits, renamed), masked, counts)


@cache
def data_digest() -> str:
    return digest_of([xxh3_64_hexdigest(path.read_bytes()) for path in sorted(DATA.iterdir())])


def has_labels(dialogues: pa.Table) -> Flags:
    turns, offsets = flatten(dialogues["turns"])
    labelled = np.any([flags(turns.field(label).is_valid()) for label in LABELS], axis=0)
    return (np.bincount(owners(offsets), labelled, len(dialogues)) > 0) | flags(dialogues["candidates"].is_valid())


def invented(
    scan: Scan, masked: pa.Table, spans: pl.DataFrame, named: pl.DataFrame, salt: int
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Edits of the text and new speakers. Seeds come from the text with placeholders, and so reveal nothing."""
    turns, offsets = flatten(masked["turns"])
    spans = spans.with_columns(
        spelt=pl.Series(scan.original.slices(spans["start"].to_numpy(), spans["end"].to_numpy()))
    )
    named = named.with_columns(spelt=scan.turns["speaker"].gather(named["turn"]))
    values = pl.concat([spans, named]).group_by("dialogue").agg("spelt")
    endings = turns.field("text").take(offsets[values["dialogue"].to_numpy() + 1] - 1).to_pylist()
    inventors = {
        dialogue: Inventor(xxh3_64_intdigest(f"{salt} {dialogue} {ending}".encode()), spelt)
        for (dialogue, spelt), ending in zip(values.iter_rows(), endings, strict=True)
    }
    speakers = [
        inventors[dialogue].whole("NAME", spelt) for dialogue, spelt in named.select("dialogue", "spelt").iter_rows()
    ]
    edits = [
        (turn, start + first, start + last, new)
        for turn, dialogue, start, kind, spelt in spans.select("turn", "dialogue", "start", "kind", "spelt").iter_rows()
        for first, last, new in inventors[dialogue].edits(kind, spelt)
    ]
    return pl.DataFrame(edits, EDITS, orient="row"), named.select("turn", new=pl.Series(speakers, dtype=pl.String))


def rewritten(dialogues: pa.Table, scan: Scan, edits: pl.DataFrame, renamed: pl.DataFrame) -> pa.Table:
    turn, start, end = (edits[name].to_numpy() for name in ("turn", "start", "end"))
    times = scan.fields.field("time")
    fields = {
        "text": scan.original.edited(turn, start, end, edits["new"].to_arrow()),
        "speaker": scan.turns["speaker"].clone().scatter(renamed["turn"], renamed["new"]).to_arrow(),
        "entities": moved_entities(scan, edits),
        "time": pc.if_else(pc.match_substring_regex(times, TIME, ignore_case=True), times, None),
    }
    count = len(flatten(dialogues["turns"])[0])
    dialogues = with_turn_fields(dialogues, "turns", **{name: values[:count] for name, values in fields.items()})
    return with_turn_fields(dialogues, "candidates", **{name: values[count:] for name, values in fields.items()})


def moved_entities(scan: Scan, edits: pl.DataFrame) -> pa.Array:
    """An edge that lay inside an edit moves outwards, to the edge of what replaced it."""
    lists = scan.fields.field("entities")
    entities, offsets = flatten(lists)
    if not len(entities) or not len(edits):
        return lists
    start, end = edits["start"].to_numpy(), edits["end"].to_numpy()
    growth = offsets_of(edits["new"].str.len_chars().to_numpy() - (end - start))
    origin = scan.original.offsets[owners(offsets)]
    first, last = (origin + entities.field(edge).to_numpy() for edge in ("start", "end"))
    done, begun = np.searchsorted(end, first, "right"), np.searchsorted(start, last)
    first = np.minimum(first, np.append(start, np.iinfo(np.int64).max)[done]) + growth[done]
    last = np.maximum(last, np.append(0, end)[begun]) + growth[begun]
    origin = origin + growth[np.searchsorted(end, origin, "right")]
    fields = [first - origin, last - origin, entities.field("label"), entities.field("confidence")]
    moved = pa.StructArray.from_arrays(fields, ENTITY.names).cast(ENTITY)
    return pa.ListArray.from_arrays(offsets, moved, mask=lists.is_null())
