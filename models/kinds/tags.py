"""Between spans of characters and BIO tags of tokens. Tag 0 is outside; label `n` begins with `2n + 1`, and goes on
with `2n + 2`."""

import unicodedata
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dialoguebert.data_contracts.ragged import Flags, Ints, offsets_of, owners, ranges
from dialoguebert.models.located import Located

OUTSIDE = 0


class Spans(NamedTuple):
    """In characters, counted over all turns."""

    starts: Ints
    ends: Ints
    labels: Ints


def covered_tokens(spans: Spans, text: Located) -> tuple[Ints, Ints]:
    """The first token that each span touches, and the end of those."""
    return np.searchsorted(text.ends, spans.starts, "right"), np.searchsorted(text.starts, spans.ends)


def tags_of(spans: Spans, text: Located) -> tuple[Ints, int]:
    """Each token's tag, and how many spans found no room: of two that overlap, the longer is kept."""
    tags, left_out = np.zeros(len(text.tokens), np.int64), 0
    distinct = np.unique(np.stack([*covered_tokens(spans, text), spans.labels], axis=1), axis=0)
    for first, end, label in distinct[np.argsort(distinct[:, 0] - distinct[:, 1], kind="stable")].tolist():
        if first >= end or tags[first:end].any():
            left_out += 1
        else:
            tags[first], tags[first + 1 : end] = 2 * label + 1, 2 * label + 2
    return tags, left_out


def continuation(tags: Ints) -> Ints:
    """The tag that keeps the next token in the same span, or outside with this one."""
    return tags + tags % 2


def best_valid_tags(log_chances: NDArray[np.float32], offsets: Ints, joined: Flags) -> Ints:
    """For each turn, the likeliest tags in which a span goes on only after it began, and has no edge at a `joined`."""
    tags: Ints = log_chances.argmax(axis=1)
    before = np.roll(tags, 1)
    before[offsets[:-1][np.diff(offsets) > 0]] = OUTSIDE
    bound = joined | ((tags != OUTSIDE) & (tags % 2 == 0))
    broken = np.unique(owners(offsets)[bound & (tags != continuation(before))])
    starts, lengths = offsets[broken], np.diff(offsets)[broken]
    tokens = ranges(starts, lengths)
    tags[tokens] = viterbi(log_chances[tokens], offsets_of(lengths), joined[tokens])
    return tags


def viterbi(log_chances: NDArray[np.float32], offsets: Ints, joined: Flags) -> Ints:
    """All turns advance together, one token at a time. A step is linear in the tags, as few moves are allowed."""
    starts, lengths = offsets[:-1], np.diff(offsets)
    totals, sources = log_chances.astype(np.float64), np.zeros(log_chances.shape, np.int32)
    totals[starts, 2::2] = -np.inf
    begins = np.arange(1, log_chances.shape[1], 2)
    for place in range(1, lengths.max(initial=0)):
        tokens = starts[lengths > place] + place
        before, held = totals[tokens - 1], joined[tokens]
        source = np.repeat(before.argmax(axis=1)[:, None], before.shape[1], axis=1)
        source[:, 2::2] = begins + (before[:, 2::2] > before[:, 1::2])
        source[held, OUTSIDE] = OUTSIDE
        reached = np.take_along_axis(before, source, axis=1)
        reached[held, 1::2] = -np.inf
        totals[tokens] += reached
        sources[tokens] = source
    tags: Ints = totals.argmax(axis=1)  # right for each turn's last token, from which the others follow
    for place in range(lengths.max(initial=0) - 1, 0, -1):
        tokens = starts[lengths > place] + place
        tags[tokens - 1] = sources[tokens, tags[tokens]]
    return tags


def token_runs(tags: Ints) -> tuple[Ints, Ints]:
    """The first token of each span in valid tags, and the end of its tokens."""
    firsts = np.flatnonzero(tags % 2)
    breaks = np.append(np.flatnonzero((tags == OUTSIDE) | (tags % 2 == 1)), len(tags))
    return firsts, breaks[np.searchsorted(breaks, firsts, "right")]


def spans_of(tags: Ints, text: Located) -> Spans:
    """One for each of `token_runs`. It is empty if its tokens are all white space."""
    firsts, ends = token_runs(tags)
    limits = text.character_offsets[owners(text.turn_offsets)[firsts] + 1]
    edges = zip(text.starts[firsts].tolist(), text.ends[ends - 1].tolist(), limits.tolist(), strict=True)
    tidy = np.array([tidied(text.characters, *each) for each in edges], np.int64).reshape(-1, 2)
    return Spans(tidy[:, 0], tidy[:, 1], tags[firsts] // 2)


def tidied(characters: str, start: int, end: int, limit: int) -> tuple[int, int]:
    """Without the space that a token may hold, and with a final accent that a tokenizer may drop."""
    while end < limit and unicodedata.category(characters[end]) == "Mn":
        end += 1
    value = characters[start:end]
    start += len(value) - len(value.lstrip())
    return start, start + len(value.strip())
