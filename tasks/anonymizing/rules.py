"""A detector, and the commonest sort: a pattern, and a condition on what surrounds its matches."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from dialoguebert.tasks.anonymizing.lexicon import is_listed
from dialoguebert.tasks.anonymizing.scan import Scan

Detector = Callable[[Scan], pl.DataFrame]
"""Returns spans: `turn`, `start`, `end` and `kind`."""
SPANS = pl.Schema({"turn": pl.Int64, "start": pl.Int64, "end": pl.Int64, "kind": pl.String})

B = r"(?-u:\b)"
"""A word's edge. Unlike `\\b`, it holds between a Chinese character and a digit, and it keeps the fast engine."""
LATIN = "a-zß-öø-ɏḀ-ỿ"
HAN = "一-鿿"
A_DIGIT, CHINESE = "[0-9]", f"[{HAN}]"

DIGITS, LENGTH = pl.col("value").str.count_matches("[0-9]"), pl.col("value").str.len_chars()


def value_is(pattern: str) -> pl.Expr:
    return pl.col("value").str.contains(f"^(?:{pattern})$")


def value_has(pattern: str) -> pl.Expr:
    return pl.col("value").str.contains(pattern)


def preceded_by(pattern: str) -> pl.Expr:
    return pl.col("left").str.contains(f"(?:{pattern})$")


def followed_by(pattern: str) -> pl.Expr:
    return pl.col("right").str.contains(f"^(?:{pattern})")


def prompted_by(pattern: str) -> pl.Expr:
    """The turn being answered mentions it."""
    return pl.col("prompt").str.contains(pattern)


def words(alternatives: str, chinese: str = "") -> str:
    return f"(?:{B}(?:{alternatives}){B}" + (f"|{chinese})" if chinese else ")")


LINK = (
    rf"(?:[\s:=#'\"(),.-]|{B}(?:s|no|nr|num|number|id|code|ref|reference|is|was|are|it|its|as|to|of|on|for|my|the|be|should"
    rf"|would|will|here|file|ending|ends|in|with|last|four|4|digits?|now|new|old|actually|just|which|reads){B}|[是为号码就的我改成]|尾号)"
    "{0,16}"
)
"""What may stand between a cue and its value: "account *number is* 123"."""
OPENS_TURN = preceded_by(
    rf"^(?:[\s:,.!#'-]|{B}(?:yes|yeah|yep|sure|ok|okay|oh|um+|hi|sorry|thanks|it|its|s|is|that|thats|the|my|i|m|think|should"
    rf"|be|here|you|go|of|course|number|one|try|use){B}|[好的是嗯哦就我。])*"
)
"""Nothing but filler comes before it."""
CLOSES_TURN = followed_by(r"(?:[\s,.!?。]|thanks?|you|thx|please|pls|i think|谢谢)*$")
IS_COINED = ~pl.col("value").str.extract_all("[^-']+").list.eval(is_listed(pl.element(), "ordinary")).list.all()
"""Not a word, nor words joined by hyphens."""


def beside(cue: str) -> pl.Expr:
    """The cue comes just before it, or just after, as in "123456 is your code"."""
    return preceded_by(cue + LINK) | followed_by(
        f" ?(?:is|was|是|为) ?(?:my|your|the|our|我的|您的)? ?(?:[a-z]+ )?{cue}"
    )


@dataclass(frozen=True, eq=False)
class Rule:
    kind: str | pl.Expr
    """An expression chooses a kind for each match, or null to pass it over."""
    pattern: str
    """Matched against the text in lower case, unless `cased`."""
    when: pl.Expr | None = None
    before: str = ""
    valid: Callable[[str], bool] | None = None
    """A check in Python, spent only on the matches that are left."""
    cased: bool = False
    needs: str = ""
    """Looks only at turns that match this. It saves time where several rules share it, as it is tried once."""
    asked: str = ""
    """Looks only at turns that answer one which matches this."""

    def __call__(self, scan: Scan) -> pl.DataFrame:
        turns = scan.having(self.needs)
        if self.asked:
            turns = turns.join(scan.having(self.asked).select(prompt="turn"), "prompt", "semi", maintain_order="left")
        found = scan.matches(self.pattern, self.before, turns, cased=self.cased)
        if len(found) and self.when is not None:
            found = found.filter(self.when)
        if len(found) and self.valid:
            found = found.filter(pl.Series([self.valid(value) for value in found["value"]]))
        if not len(found):
            return pl.DataFrame(schema=SPANS)
        kind = pl.lit(self.kind) if isinstance(self.kind, str) else self.kind
        return found.select("turn", "start", "end", kind=kind).drop_nulls().cast(SPANS)
