"""A value found once is removed wherever it recurs in its dialogue, and so is each speaker's name."""

import polars as pl

from dialoguebert.data_contracts.dialogue import ROLE_NAMES
from dialoguebert.tasks.anonymizing.lexicon import is_listed, lexicon
from dialoguebert.tasks.anonymizing.placeholders import PLACEHOLDER
from dialoguebert.tasks.anonymizing.rules import HAN, followed_by, preceded_by
from dialoguebert.tasks.anonymizing.scan import Scan, folded

LONGEST = 200
PARTICLES = [
    "van",
    "von",
    "der",
    "den",
    "del",
    "bin",
    "the",
    "and",
    "mrs",
    "jr",
    "de",
    "la",
    "le",
    "da",
    "di",
    "al",
    "el",
    "mr",
    "ms",
    "dr",
]
GREETING = r"(?:hi|hey|hello|thanks|thx|thank you|dear|sorry|bye|welcome|morning|mr|mrs|ms|miss|dr),?\.? |@"


def speakers(scan: Scan) -> pl.DataFrame:
    """As values of their dialogues, by the first turn of each. A speaker called `agent` is nobody in particular."""
    value = folded(pl.col("speaker")).str.to_lowercase()
    named = scan.turns.filter(~value.is_in(list(ROLE_NAMES)) & ~pl.col("speaker").str.contains(f"^{PLACEHOLDER}$"))
    return named.select("turn", "dialogue", value=value, kind=pl.lit("NAME"))


def needles(values: pl.DataFrame) -> pl.DataFrame:
    """What to look for: each value, and its telling parts. A needle belongs to the longest value that holds it."""
    value, kind = pl.col("value"), pl.col("kind")
    parts = (
        pl.when((kind == "NAME") & value.str.contains(f"^[{HAN}]{{3,4}}$"))
        .then(pl.concat_list(value.str.tail(2)))
        .when((kind == "NAME") & ~value.str.contains("[0-9_@]"))
        .then(value.str.extract_all(r"\pL{2,}"))
        .when(kind == "ADDRESS")  # a street's own name, and not its town or the word "street"
        .then(value.str.extract_all(r"\pL{5,}").list.filter(~pl.element().is_in(lexicon()["word"].implode())))
        .when(kind.is_in(["EMAIL", "HANDLE"]))
        .then(pl.concat_list(value.str.extract(r"^([^@ ]*[0-9._][^@ ]*|[^@ ]{6,})")))
        .when(kind.is_in(["PHONE", "CARD", "BANK", "ID", "NUMBER"]))
        .then(
            pl.concat_list(
                value.str.extract_all("[0-9]{5,}"),
                value.str.replace_all("[^0-9a-z]", ""),
                value.str.extract("([0-9]{4})$"),
            )
        )
        .otherwise([])
    )
    needle = pl.col("needle")
    return (
        values.unique(["dialogue", "value"], keep="first", maintain_order=True)
        .with_columns(needle=pl.concat_list(value, parts))
        .explode("needle")
        .filter(needle.str.len_chars().is_between(2, LONGEST) & ~needle.is_in(PARTICLES))
        .filter(
            ~needle.str.contains("^[0-9]{1,2}$")
            & ((needle == value) | ~needle.str.contains("^(?:19|20)..$|^.[0-9]00$"))
        )
        .sort(value.str.len_chars(), descending=True, maintain_order=True)
        .unique(["dialogue", "needle"], keep="first", maintain_order=True)
    )


def recurrences(scan: Scan, values: pl.DataFrame) -> pl.DataFrame:
    """Spans, each with the `kind` and `value` that it repeats."""
    wanted = needles(values).select("dialogue", "needle", "kind", source="value")
    hits = scan.occurrences(
        wanted["needle"].unique(), scan.turns.join(wanted, "dialogue", "semi", maintain_order="left")
    )
    hits = hits.with_columns(dialogue=scan.turns["dialogue"].gather(hits["turn"]), needle="value")
    hits = hits.join(wanted, ["dialogue", "needle"], maintain_order="left")
    is_word = is_listed(pl.col("needle"), "ordinary")
    is_short_number = pl.col("needle").str.contains("^[0-9]{3,4}$")
    doubtful = hits.filter(is_word | is_short_number)

    # "Will" the customer is not the "will" of "will you help?", nor are a phone's last digits a price.
    turn, start, end = (doubtful[name].to_numpy() for name in ("turn", "start", "end"))
    around = scan.spans(turn, start, end).with_columns(
        doubtful["needle"], spelt=pl.Series(scan.original.slices(start, end))
    )
    opens = preceded_by(r"^|[.!?] ")
    is_meant = (
        pl.when(is_short_number)
        .then(~preceded_by("[$€£¥.,:]") & ~followed_by("[.,:][0-9]|元|块"))
        .otherwise(
            opens & followed_by(" ?[,:]|$")
            | preceded_by(GREETING) & followed_by(r"[,.!?]|$| [^ ]*$| i ")
            | ~opens & pl.col("spelt").str.contains(r"^\p{Lu}\p{Ll}")
            | pl.col("needle").str.contains(f"^[{HAN}]") & followed_by("您好|你好|女士|先生|同学|[ ,]")
        )
    )
    meant = doubtful.filter(around.select(is_meant).to_series())
    return pl.concat([hits.filter(~is_word & ~is_short_number), meant]).select(
        "turn", "start", "end", "kind", value="source"
    )
