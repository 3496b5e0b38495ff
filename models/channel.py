"""Who speaks to whom in a chat, and when. What is found for a turn depends on no later turn."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialoguebert.data_contracts.dialogue import flags, flatten
from dialoguebert.data_contracts.ragged import Flags, Floats, Ints, owners, places

NOBODY = -1
GROUP = 3
"""So many speakers with no role make a group chat."""
COLONS = ":,\N{FULLWIDTH COLON}\N{FULLWIDTH COMMA}"
BETWEEN_WORDS = rf'[\s\pZ{COLONS};?!()<>"]+'
ADDRESS = rf"^\s*<?@?[^\s\pZ{COLONS}]+[\s\pZ{COLONS}]*"
SHORTEST_BARE_NAME = 3
"""A shorter name counts only with `@` or a colon, since it is more often a word."""
HALF_DAY, CLOCK_SKEW = 43200, 300


@dataclass(frozen=True)
class Channel:
    """Each array has an entry for each turn. A person is known by the index of their first turn, or is `NOBODY`."""

    offsets: Ints
    """[dialogues + 1], into turns."""
    names: pa.Array
    speakers: Ints
    addressees: Ints
    """Named at the start or the end of the message, or with `@`."""
    mentions: Ints
    """The last person named anywhere in it."""
    texts: pa.Array
    """Without an opening address."""
    is_group: Flags
    """[dialogues]"""

    @classmethod
    def of(cls, dialogues: pa.Table) -> Self:
        turns, offsets = flatten(dialogues["turns"])
        rows, texts, roles = owners(offsets), turns.field("text"), turns.field("role")
        names = plain_name(pc.coalesce(turns.field("speaker"), pc.if_else(pc.equal(roles, "system"), None, roles)))
        speakers = first_turns(names, rows, names, rows)
        members = np.unique(speakers[flags(roles.is_null()) & (speakers != NOBODY)])
        is_group = np.bincount(rows[members], minlength=len(dialogues)) >= GROUP

        spoken = pc.if_else(turns.field("speaker").is_valid(), pc.utf8_trim_whitespace(texts), "")
        words, word_offsets = flatten(pc.split_pattern_regex(pc.utf8_trim(spoken, "<.?! "), BETWEEN_WORDS))
        turn, first = owners(word_offsets), places(word_offsets) == 0
        known = pc.if_else(turns.field("speaker").is_valid(), names, None)
        named = speakers_named(words, turn, known, rows)
        marked = flags(pc.starts_with(words, "@"))
        marked |= first & flags(pc.match_substring_regex(spoken, rf"^\S+\s*[{COLONS}]"))[turn]
        found = (named != NOBODY) & (marked | (pc.utf8_length(words).to_numpy() >= SHORTEST_BARE_NAME))
        found &= speakers[named] != speakers[turn]
        addressing = found & (marked | first | np.append(first[1:], True))

        addressees, mentions = np.full((2, len(turns)), NOBODY)
        for people, chosen in ((addressees, np.flatnonzero(addressing)), (mentions, np.flatnonzero(found)[::-1])):
            said_in, earliest = np.unique(turn[chosen], return_index=True)
            people[said_in] = speakers[named[chosen[earliest]]]
        opens = found[word_offsets[:-1]]
        texts = pc.if_else(opens, pc.replace_substring_regex(texts, ADDRESS, "", max_replacements=1), texts)
        return cls(offsets, names, speakers, addressees, mentions, texts, is_group)

    def people(self, names: pa.Array, dialogues: Ints) -> Ints:
        """Who has each name in each of these dialogues."""
        return first_turns(plain_name(names), dialogues, self.names, owners(self.offsets))

    def names_another(self, texts: pa.Array, writers: Ints, dialogues: Ints) -> Flags:
        """Whether each text, as a further turn of its group chat, names a member other than its writer."""
        words, offsets = flatten(pc.split_pattern_regex(texts, BETWEEN_WORDS))
        text = owners(offsets)
        named = self.people(pc.utf8_rtrim(words, "."), dialogues[text])
        found = (named != NOBODY) & (named != writers[text]) & (pc.utf8_length(words).to_numpy() >= SHORTEST_BARE_NAME)
        return np.asarray((np.bincount(text, found, len(texts)) > 0) & self.is_group[dialogues])


def plain_name(names: pa.Array) -> pa.Array:
    return pc.utf8_lower(pc.utf8_trim_whitespace(pc.utf8_ltrim(names, "@")))


def codes(values: pa.Array, vocabulary: pa.Array) -> Ints:
    return np.asarray(pc.index_in(values, vocabulary).fill_null(NOBODY), np.int64)


def first_turns(wanted: pa.Array, wanted_rows: Ints, names: pa.Array, rows: Ints) -> Ints:
    """The first turn by each wanted name in its dialogue."""
    vocabulary = names.drop_null().unique()
    asked, size = codes(wanted, vocabulary), len(vocabulary) + 1
    keys = pa.array(rows * size + codes(names, vocabulary))
    return np.where(asked == NOBODY, NOBODY, codes(pa.array(wanted_rows * size + asked), keys))


def speakers_named(words: pa.Array, turn: Ints, names: pa.Array, rows: Ints) -> Ints:
    """For each word, the latest earlier turn of its dialogue by someone whom it names, alone or with the next word."""
    if not len(words):
        return np.empty(0, np.int64)
    words = pc.utf8_rtrim(plain_name(words), ".")
    two_words = pc.binary_join_element_wise(words, pa.concat_arrays([words[1:], pa.array([""])]), " ")
    # A first name will do, and IRC adds underscores to a nickname that is taken.
    short = pc.utf8_rtrim(pc.replace_substring_regex(names, r"\s.*", ""), "_`.")
    named = np.full(len(words), NOBODY)
    for said, known in ((two_words, names), (words, names), (pc.utf8_rtrim(words, "_`"), short)):
        vocabulary = known.drop_null().unique()
        asked, own = codes(said, vocabulary), codes(known, vocabulary)
        open_words = np.flatnonzero((named == NOBODY) & (asked != NOBODY))
        keys = np.sort(np.append(own * len(rows) + np.arange(len(rows)), -len(rows) - 1))
        name, latest = np.divmod(keys[np.searchsorted(keys, (asked * len(rows) + turn)[open_words]) - 1], len(rows))
        fits = (name == asked[open_words]) & (rows[latest] == rows[turn[open_words]])
        named[open_words[fits]] = latest[fits]
    return named


def pauses(times: pa.Array, offsets: Ints) -> Floats:
    """The seconds since the latest earlier turn that has a time, or 0. Only ISO dates and epochs count days."""

    def number(pattern: str) -> Floats:
        found = pc.struct_field(pc.extract_regex(times, pattern), 0)
        return np.asarray(found.cast(pa.float64()).fill_null(np.nan))

    clock = 3600 * number(r"(?P<h>\d\d?):\d\d") + 60 * number(r":(?P<m>\d\d)")
    clock += np.nan_to_num(number(r":\d\d:(?P<s>\d\d)"))
    dates = pc.strptime(pc.utf8_slice_codeunits(times, 0, 10), "%Y-%m-%d", "s", error_is_null=True)
    days = np.asarray(dates.cast(pa.int64()).fill_null(0))
    epoch = number(r"^(?P<e>\d{9,13}(?:\.\d+)?)$")
    seconds = np.where(np.isnan(epoch), clock + days, np.where(epoch > 1e11, epoch / 1000, epoch))
    timed = np.flatnonzero(~np.isnan(seconds))
    steps, rows = np.diff(seconds[timed]), owners(offsets)[timed]
    gaps = np.zeros(len(times))
    # A clock that goes back by more than a little has passed noon or midnight.
    gaps[timed[1:]] = np.where(steps < -CLOCK_SKEW, steps % HALF_DAY, steps.clip(0)) * (rows[1:] == rows[:-1])
    return gaps
