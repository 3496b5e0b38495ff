"""A value found once is removed wherever it recurs in its dialogue, and so is each speaker's name."""

import polars as pl

from dialoguebert.data_contracts.dialogue import ROLE_NAMES
from dialoguebert.tasks.anonymizing.lexicon import is_listed, lexicon
from dialoguebert.tasks.anonymizing.placeholders import PLACEHOLDER
from dialoguebert.tasks.anonymizing.rules import HAN, followed_by, preceded_by, value_has, value_is
from dialoguebert.tasks.anonymizing.scan import Scan, folded

SPEAKER = "SPEAKER"
"""A kind of its own while spans are sought, so that two speakers are never merged. It ends up as a NAME."""
LONGEST = 200
TOO_COMMON = "^(?:v[ao]n|de[rnl]?|bin|the|and|mrs?|ms|dr|jr|l[ae]|d[ai]|[ae]l|[0-9]{1,2})$"
YEAR_OR_ROUND = "^(?:(?:19|20)..|.[0-9]00)$"
GREETING = r"(?:hi|hey|hello|thanks|thx|thank you|dear|sorry|bye|welcome|morning|mr|mrs|ms|miss|dr),?\.? |@"


def speakers(scan: Scan) -> pl.DataFrame:
    """Each turn's speaker, as a value of its dialogue. A speaker called `agent` is nobody in particular."""
    value = folded(pl.col("speaker")).str.to_lowercase()
    named = scan.turns.filter(~value.is_in(list(ROLE_NAMES)) & ~pl.col("speaker").str.contains(f"^{PLACEHOLDER}$"))
    return named.select("turn", "dialogue", value=value, kind=pl.lit(SPEAKER))


def telling_parts() -> pl.Expr:
    value, kind = pl.col("value"), pl.col("kind")
    is_name = kind.is_in(["NAME", SPEAKER])
    stem = pl.element().str.strip_chars_end("_0123456789")
    digits = [
        value.str.extract_all("[0-9]{5,}"),
        value.str.replace_all("[^0-9a-z]", ""),
        value.str.extract("([0-9]{4})$"),
    ]
    return (
        pl.when(is_name & value.str.contains(f"^[{HAN}]{{3,4}}$"))
        .then(pl.concat_list(value.str.tail(2)))
        .when(is_name & ~value.str.contains("[0-9_@]"))
        .then(value.str.extract_all(r"\pL{2,}"))
        .when(kind == SPEAKER)  # people leave out what was added to make a nickname unique
        .then(
            value.str.extract_all(r"^\pL{3,}(?:_+$|[0-9]+_*$)")
            .list.eval(stem)
            .list.filter(~is_listed(pl.element(), "ordinary"))
        )
        .when(kind == "ADDRESS")  # a street's own name, and not its town or the word "street"
        .then(value.str.extract_all(r"\pL{5,}").list.filter(~pl.element().is_in(lexicon()["word"].implode())))
        .when(kind.is_in(["EMAIL", "HANDLE"]))
        .then(pl.concat_list(value.str.extract(r"^([^@ ]*[0-9._][^@ ]*|[^@ ]{6,})")))
        .when(kind.is_in(["PHONE", "CARD", "BANK", "ID", "NUMBER"]))
        .then(pl.concat_list(digits))
        .otherwise([])
    )


def needles(values: pl.DataFrame) -> pl.DataFrame:
    """What to look for. A needle belongs to the speaker of that name, or else to the longest value that holds it."""
    value, needle = pl.col("value"), pl.col("needle")
    is_whole, is_speaker = needle == value, pl.col("kind") == SPEAKER
    return (
        values.unique(["dialogue", "value"], keep="first", maintain_order=True)
        .with_columns(needle=pl.concat_list(value, telling_parts()))
        .explode("needle")
        .filter(needle.str.len_chars().is_between(2, LONGEST) & ~needle.str.contains(TOO_COMMON))
        .filter(is_whole | ~needle.str.contains(YEAR_OR_ROUND))
        .sort(is_whole & is_speaker, value.str.len_chars(), descending=True, maintain_order=True)
        .unique(["dialogue", "needle"], keep="first", maintain_order=True)
    )


def is_meant(scan: Scan, hits: pl.DataFrame) -> pl.Series:
    """Will the customer is not the "will" of "will you help?", nor are a phone's last digits a price."""
    turn, start, end = (hits[name].to_numpy() for name in ("turn", "start", "end"))
    opens = preceded_by(r"^|[.!?] ")
    as_number = ~preceded_by("[$€£¥.,:]") & ~followed_by("[.,:][0-9]|元|块")
    as_name = (
        opens & followed_by(" ?[,:]|$")
        | preceded_by(GREETING) & followed_by(r"[,.!?]|$| [^ ]*$| i ")
        | ~opens & pl.Series(scan.original.slices(start, end)).str.contains(r"^\p{Lu}\p{Ll}")
        | value_has(f"^[{HAN}]") & followed_by("您好|你好|女士|先生|同学|[ ,]")
    )
    return (
        scan.spans(turn, start, end).select(pl.when(value_has("^[0-9]")).then(as_number).otherwise(as_name)).to_series()
    )


def recurrences(scan: Scan, values: pl.DataFrame) -> pl.DataFrame:
    """Spans, each with the `kind` and `value` that it repeats."""
    wanted = needles(values).select("dialogue", "kind", source="value", value="needle")
    turns = scan.turns.join(wanted, "dialogue", "semi", maintain_order="left")
    hits = scan.occurrences(wanted["value"].unique(), turns)
    hits = hits.with_columns(dialogue=scan.turns["dialogue"].gather(hits["turn"]))
    hits = hits.join(wanted, ["dialogue", "value"], maintain_order="left")
    hits = hits.with_columns(doubtful=is_listed(pl.col("value"), "ordinary") | value_is("[0-9]{3,4}"))
    sure, doubtful = hits.filter(~pl.col("doubtful")), hits.filter("doubtful")
    meant = pl.concat([sure, doubtful.filter(is_meant(scan, doubtful))])
    return meant.select("turn", "start", "end", "kind", value="source")
