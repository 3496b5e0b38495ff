"""What detectors look at: every turn of some dialogues, and the matches of a pattern with their surroundings."""

import numpy as np
import polars as pl
import pyarrow as pa

from dialoguebert.data_contracts.dialogue import flatten
from dialoguebert.data_contracts.ragged import offsets_of, owners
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
LEFT, RIGHT, QUESTION = 60, 24, 200


class Scan:
    """`turns` has a row for each turn, then for each candidate:

    turn, dialogue   indexes
    start, end       where its text lies in all the texts joined
    text, lower      with look-alike characters folded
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
            pl.col("text").str.replace_many(FOLDED),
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
        self.cache: dict[tuple[str, str, str, bool], pl.DataFrame] = {}

    def matches(self, value: str, before: str = "", after: str = "", *, cased: bool = False) -> pl.DataFrame:
        """Where `value` stands between `before` and `after`, with its surroundings. Polars' engine is linear in the text."""
        key = (value, before, after, cased)
        if key not in self.cache:
            text = pl.col("text" if cased else "lower")
            pattern = f"(?P<before>{before})(?P<value>{value})(?P<after>{after})"
            pieces = text.str.replace_all(pattern, f"${{before}}{MARK}${{value}}{MARK}${{after}}").str.split(MARK)
            found = self.turns.filter(text.str.contains(pattern)).select("turn", "start", pieces=pieces)
            lists, offsets = flatten(found["pieces"].to_arrow())
            running, owner = offsets_of(pl.Series(lists).str.len_chars().to_numpy()), owners(offsets)
            inside = np.flatnonzero((np.arange(len(owner)) - offsets[owner]) % 2 == 1)
            shift = (found["start"].to_numpy() - running[offsets[:-1]])[owner[inside]]
            spans = {
                "turn": found["turn"].gather(owner[inside]),
                "start": running[inside] + shift,
                "end": running[inside + 1] + shift,
            }
            self.cache[key] = self.surround(pl.DataFrame(spans).filter(pl.col("end") > pl.col("start")))
        return self.cache[key]

    def surround(self, spans: pl.DataFrame) -> pl.DataFrame:
        """Adds, in lower case, each span's `value`, the text to its `left` and `right`, and the end of its `prompt`."""
        turn, start, end = (spans[name].to_numpy() for name in ("turn", "start", "end"))
        offsets, prompt = self.lower.offsets, self.turns["prompt"].gather(turn)
        return spans.with_columns(
            value=pl.Series(self.lower.slices(start, end)),
            left=pl.Series(self.lower.slices(np.maximum(start - LEFT, offsets[turn]), start)),
            right=pl.Series(self.lower.slices(end, np.minimum(end + RIGHT, offsets[turn + 1]))),
            prompt=self.turns["lower"].gather(prompt).str.tail(QUESTION).fill_null(""),
        )
