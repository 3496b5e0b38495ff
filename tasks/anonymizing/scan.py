"""What detectors look at: every turn of some dialogues, and the matches of a pattern with their surroundings."""

from collections.abc import Callable
from functools import cache, cached_property

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dialoguebert.data_contracts.dialogue import flatten
from dialoguebert.data_contracts.ragged import Flags, Ints, offsets_of, owners, places
from dialoguebert.tasks.anonymizing.joined import Joined

MARK = "\x01"
FOLDED = {
    **{chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)},  # full-width forms
    **{chr(zero + digit): str(digit) for zero in (0x660, 0x6F0, 0x966) for digit in range(10)},
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-"),
    **dict.fromkeys("\u00a0\u2009\u202f\u3000\t" + MARK, " "),
    **dict.fromkeys("‘’", "'"),
    "İ": "I",  # the one letter whose lower case is longer
}
"""One character for one, so places hold for the original text."""
SPACE, LETTER, DIGIT, SIGN, HAN = range(5)
LEFT, RIGHT, QUESTION = 60, 30, 160
MATCHES = pl.Schema(
    dict.fromkeys(("turn", "start", "end"), pl.Int64())
    | dict.fromkeys(("value", "left", "right", "prompt"), pl.String())
)


def folded(text: pl.Expr) -> pl.Expr:
    return text.str.replace_many(FOLDED)


class Scan:
    """`turns` has a row for each turn, then for each candidate:

    turn, dialogue   indexes
    start, end       where its text lies in all the texts joined
    text, lower      with look-alike characters folded
    role, speaker    as given
    prompt           the turn that it answers: the latest by someone else
    """

    def __init__(self, dialogues: pa.Table) -> None:
        (turns, offsets), (candidates, candidate_offsets) = (
            flatten(dialogues["turns"]),
            flatten(dialogues["candidates"]),
        )
        self.fields = pa.concat_arrays([turns, candidates])
        self.original = Joined(self.fields.field("text"))
        turn, place = pl.int_range(pl.len()), np.arange(len(turns))
        frame = pl.DataFrame({name: self.fields.field(name) for name in ("text", "role", "speaker")})
        frame = frame.with_columns(
            folded(pl.col("text")),
            turn=turn,
            dialogue=np.concatenate([owners(offsets), owners(candidate_offsets)]),
            start=self.original.offsets[:-1],
            end=self.original.offsets[1:],
        ).with_columns(lower=pl.col("text").str.to_lowercase())

        writer = pl.concat_str("role", "speaker", ignore_nulls=True)
        continues = frame.select((writer == writer.shift()) & (writer != "")).to_series().fill_null(False).to_numpy()
        prompt = np.maximum.accumulate(np.where(continues[: len(turns)], 0, place)) - 1
        prompt = np.where(prompt >= offsets[owners(offsets)], prompt, -1)
        prompt = np.concatenate([prompt, offsets[owners(candidate_offsets) + 1] - 1])
        self.turns = frame.with_columns(prompt=pl.Series(prompt).replace(-1, None))
        self.lower = Joined(self.turns["lower"].to_arrow())
        self.subsets = {"": self.turns}
        self.results: dict[Callable[[Scan], pl.DataFrame], pl.DataFrame] = {}

    def once(self, analysis: Callable[[Scan], pl.DataFrame]) -> pl.DataFrame:
        """For work that several detectors share."""
        if analysis not in self.results:
            self.results[analysis] = analysis(self)
        return self.results[analysis]

    def having(self, pattern: str) -> pl.DataFrame:
        """The turns whose lower-case text matches."""
        if pattern not in self.subsets:
            self.subsets[pattern] = self.turns.filter(pl.col("lower").str.contains(pattern))
        return self.subsets[pattern]

    def matches(
        self, value: str, before: str = "", turns: pl.DataFrame | None = None, *, cased: bool = False
    ) -> pl.DataFrame:
        """Where `value` follows `before`, with its surroundings. Polars' regex engine takes linear time."""
        text = pl.col("text" if cased else "lower")
        # Polars gives no places for matches, so they are marked, and the pieces between the marks are measured.
        pattern = f"(?P<before>{before})(?P<value>{value})" if before else value
        marked = f"${{before}}{MARK}${{value}}{MARK}" if before else f"{MARK}${{0}}{MARK}"
        hits = (self.turns if turns is None else turns).select("turn", "start", text)
        hits = hits.filter(text.str.contains(pattern)) if len(hits) else hits
        if not len(hits):
            return pl.DataFrame(schema=MATCHES)
        pieces, offsets = flatten(hits.select(text.str.replace_all(pattern, marked).str.split(MARK)).to_arrow()[0])
        running, owner = offsets_of(pc.utf8_length(pieces).to_numpy()), owners(offsets)
        inside = np.flatnonzero(places(offsets) % 2 == 1)
        inside = inside[running[inside + 1] > running[inside]]
        shift = (hits["start"].to_numpy() - running[offsets[:-1]])[owner[inside]]
        return self.spans(hits["turn"].to_numpy()[owner[inside]], running[inside] + shift, running[inside + 1] + shift)

    def occurrences(self, phrases: pl.Series, turns: pl.DataFrame | None = None) -> pl.DataFrame:
        """Every place where one of the lower-case phrases stands as a whole, and not inside a longer word or number."""
        turns = (self.turns if turns is None else turns)[: None if len(phrases) else 0]
        lower, options = pl.col("lower").str, phrases.implode()
        found = turns.select(
            "turn", at=lower.find_many(options, overlapping=True), value=lower.extract_many(options, overlapping=True)
        )
        found = found.filter(pl.col("at").list.len() > 0).explode("at", "value")
        turn = found["turn"].to_numpy()
        start = self.lower.offsets[turn] + found["at"].to_numpy()
        end = start + found["value"].str.len_chars().to_numpy()
        whole = self.breaks[start] & self.breaks[end]
        return found.select("turn", start=start, end=end, value="value").filter(whole)

    @cached_property
    def classes(self) -> NDArray[np.uint8]:
        """Of each character."""
        codes = np.frombuffer(self.lower.bytes.tobytes().decode().encode("utf-32-le"), np.uint32)
        return character_classes().take(codes, mode="clip")

    @cached_property
    def breaks(self) -> Flags:
        """For each place, whether it lies between two words. A word is a run of letters or of digits, or one sign."""
        breaks = np.ones(len(self.classes) + 1, np.bool_)
        breaks[1:-1] = (self.classes[1:] != self.classes[:-1]) | (self.classes[1:] >= SIGN)
        breaks[self.lower.offsets] = True
        return breaks

    def spans(self, turn: Ints, start: Ints, end: Ints) -> pl.DataFrame:
        """With, in lower case, their `value`, the text to their `left` and `right`, and the end of their `prompt`."""
        offsets, prompt = self.lower.offsets, self.turns["prompt"].gather(turn).fill_null(-1).to_numpy()
        asked_until = offsets[prompt + 1]
        texts = {
            "value": (start, end),
            "left": (np.maximum(start - LEFT, offsets[turn]), start),
            "right": (end, np.minimum(end + RIGHT, offsets[turn + 1])),
            "prompt": (np.maximum(asked_until - QUESTION, offsets[np.maximum(prompt, 0)]), asked_until),
        }
        sliced = {name: pl.Series(self.lower.slices(*edges)) for name, edges in texts.items()}
        return pl.DataFrame({"turn": turn, "start": start, "end": end, **sliced})


@cache
def character_classes() -> NDArray[np.uint8]:
    """By code point. Those past the table are signs, such as emoji."""
    characters = pl.Series(list(np.arange(0xD800, dtype=np.uint32).tobytes().decode("utf-32-le")))
    patterns = {SPACE: r"[^\S\n]", HAN: r"\p{Han}", DIGIT: "[0-9]", LETTER: r"[\pL\pM]"}
    return np.select([characters.str.contains(each) for each in patterns.values()], list(patterns), SIGN).astype(
        np.uint8
    )
