"""From a scan to the final spans: detectors, then the tagger, then recurrences, merged and numbered."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from dialoguebert.data_contracts.config import AnonymizeConfig
from dialoguebert.data_contracts.ragged import Flags, ranges
from dialoguebert.tasks.anonymizing.detectors import DETECTORS
from dialoguebert.tasks.anonymizing.detectors.numbers import classified_codes
from dialoguebert.tasks.anonymizing.detectors.urls import A_LINK, URL
from dialoguebert.tasks.anonymizing.lexicon import is_listed
from dialoguebert.tasks.anonymizing.placeholders import PLACEHOLDER
from dialoguebert.tasks.anonymizing.recurrence import SPEAKER, recurrences, speakers
from dialoguebert.tasks.anonymizing.rules import SPANS, Rule
from dialoguebert.tasks.anonymizing.scan import Scan, folded
from dialoguebert.tasks.anonymizing.tagger import tag


def find_personal(scan: Scan, config: AnonymizeConfig) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Sorted, disjoint spans of the text, and the turns whose speaker is to be replaced.

    Both have a `kind`, and a `number` that is the same for the same value within a dialogue.
    """
    allowed = covered(scan, scan.occurrences(phrases(config.allow)), scan.matches(PLACEHOLDER, cased=True))
    denied = scan.occurrences(phrases(config.deny)).select("turn", "start", "end", kind=pl.lit("PRIVATE")).cast(SPANS)
    found = detected(scan, config.patterns, allowed).filter(~pl.col("kind").is_in(config.keep))
    found = with_values(scan, merged(scan, pl.concat([denied, outside(found, allowed)])))

    named = speakers(scan).filter(~pl.col("value").is_in(phrases(config.allow).implode()), "NAME" not in config.keep)
    again = outside(recurrences(scan, pl.concat([named, found.select(named.columns)])), allowed)
    # A recurrence comes first, so that "Ms Okafor" shares a number with the "Ada Okafor" that it is part of.
    spans = merged(scan, pl.concat([again, found.drop("dialogue")]))
    spans = spans.with_columns(dialogue=scan.turns["dialogue"].gather(spans["turn"]))
    return numbered(spans, named)


def detected(scan: Scan, patterns: Mapping[str, str], allowed: Flags) -> pl.DataFrame:
    """By the user's patterns, the detectors and the tagger, in that order. The spans may overlap."""
    kind, links = pl.col("kind"), covered(scan, scan.matches(URL, turns=scan.having(A_LINK)))
    ruled = pl.concat([detector(scan) for detector in DETECTORS])
    # The numbers in a link to a public page are the page's, not a person's.
    ruled = ruled.filter(~(kind.is_in(["NUMBER", "PHONE"]) & pl.Series(links[ruled["end"].to_numpy() - 1])))
    ruled = pl.concat([*(Rule(name, pattern, cased=True)(scan) for name, pattern in patterns.items()), ruled])

    harmless, certain = scan.once(classified_codes).filter("harmless"), ruled.filter(~kind.is_in(["NAME", "ADDRESS"]))
    tagged = with_values(scan, tag(scan, settled=allowed | links | covered(scan, harmless, certain)))
    # One ordinary word can be a name, but is no address or number.
    return pl.concat([ruled, tagged.filter((kind == "NAME") | ~is_listed(pl.col("value"), "ordinary")).select(*SPANS)])


def phrases(listed: Sequence[str]) -> pl.Series:
    frame = pl.DataFrame({"phrase": listed}, {"phrase": pl.String})
    cleaned = frame.select(folded(pl.col("phrase")).str.to_lowercase().str.strip_chars()).to_series()
    return cleaned.filter(cleaned != "")


def covered(scan: Scan, *frames: pl.DataFrame) -> Flags:
    """For each character, whether a span lies over it."""
    mask = np.zeros(scan.lower.offsets[-1] + 1, np.bool_)
    for spans in frames:
        mask[ranges(spans["start"].to_numpy(), (spans["end"] - spans["start"]).to_numpy())] = True
    return mask


def outside(spans: pl.DataFrame, mask: Flags) -> pl.DataFrame:
    """Drops the spans that lie wholly under the mask."""
    marked = np.flatnonzero(mask)
    start, end = spans["start"].to_numpy(), spans["end"].to_numpy()
    return spans.filter(np.searchsorted(marked, end) - np.searchsorted(marked, start) < end - start)


def with_values(scan: Scan, spans: pl.DataFrame) -> pl.DataFrame:
    values = scan.lower.slices(spans["start"].to_numpy(), spans["end"].to_numpy())
    return spans.with_columns(value=pl.Series(values), dialogue=scan.turns["dialogue"].gather(spans["turn"]))


def merged(scan: Scan, spans: pl.DataFrame) -> pl.DataFrame:
    """Joins spans that overlap, and the neighbouring parts of a name or address. The longest, then first, names all."""
    spans = spans.with_row_index("rank").sort("start", "rank")
    start, reach = spans["start"].to_numpy(), spans["end"].cum_max().shift(fill_value=0).to_numpy()
    between = pl.Series(scan.lower.slices(np.clip(reach, start - 4, start), start))
    kind = pl.col("kind")
    adjoins = (kind == kind.shift()) & (pl.col("turn") == pl.col("turn").shift())
    in_address, in_name = between.str.contains(r"^[\s,.]{0,3}$"), between.is_in([" ", "-", "'", ""])
    adjoins &= (kind == "ADDRESS") & in_address | (kind == "NAME") & in_name
    cluster = (pl.lit(pl.Series(start >= reach)) & ~adjoins.fill_null(False)).cum_sum()
    return (
        spans.with_columns(cluster=cluster)
        .sort("cluster", pl.col("start") - pl.col("end"), "rank")
        .group_by("cluster", maintain_order=True)
        .agg(pl.col("start").min(), pl.col("end").max(), pl.exclude("start", "end", "rank", "cluster").first())
        .select(spans.columns[1:])
    )


def numbered(spans: pl.DataFrame, named: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Numbers count from 1 for each kind, in order of appearance. Spacing and punctuation make no new value."""
    kind, plain = pl.col("kind"), pl.col("value").str.replace_all(r"[^\pL\pN]", "")
    identity = pl.when(kind == "PHONE").then(plain.str.tail(9)).otherwise(plain)
    identity = pl.when((kind == SPEAKER) | (plain == "")).then("value").otherwise(identity)  # ann_ is not ann
    both = pl.concat([named, spans], how="diagonal").with_columns(kind.replace(SPEAKER, "NAME"), identity=identity)
    same = ["dialogue", "kind", "identity"]
    firsts = both.sort("turn", maintain_order=True).unique(same, keep="first", maintain_order=True)
    numbers = firsts.select(*same, number=pl.col("turn").cum_count().over("dialogue", "kind"))
    both = both.join(numbers, same, maintain_order="left")
    return both[len(named) :], both[: len(named)]
