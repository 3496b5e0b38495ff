"""What a log's speakers, addressees and times say of whether one turn answers another. No name is a feature."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dialoguebert.data_contracts.dialogue import flags, flatten
from dialoguebert.data_contracts.ragged import Flags, Floats, Ints, places
from dialoguebert.models.channel import NOBODY, Channel, pauses

Features = NDArray[np.float32]

TURN_FEATURES, PAIR_FEATURES = 22, 38
LONG_AGO = 200
"""In turns. Anything earlier counts as never, so a long log reads like a short one."""


@dataclass(frozen=True)
class Structure:
    channel: Channel
    places: Ints
    seconds: Floats
    partners: Ints
    """Whom the speaker last addressed, before this turn."""
    callers: Ints
    """Who last addressed the speaker."""
    turns: Features  # [turns, TURN_FEATURES]

    @classmethod
    def of(cls, dialogues: pa.Table) -> Self:
        channel, (turns, offsets) = Channel.of(dialogues), flatten(dialogues["turns"])
        speakers, addressees, own = channel.speakers, channel.addressees, np.arange(len(turns))
        gaps = pauses(turns.field("time"), offsets)
        seconds = np.cumsum(gaps)
        spoke, called = latest(speakers, speakers), latest(addressees, speakers)
        addressed = latest(np.where(addressees == NOBODY, NOBODY, speakers), speakers)
        partners = np.where(addressed == NOBODY, NOBODY, addressees[addressed])
        callers = np.where(called == NOBODY, NOBODY, speakers[called])

        def has(pattern: str) -> Flags:
            return flags(pc.match_substring_regex(channel.texts, pattern))

        columns = [
            *(speakers == NOBODY, addressees != NOBODY, channel.mentions != NOBODY, same(addressees, partners)),
            *(same(addressees, callers), same(partners, callers), called > spoke, addressed == spoke),
            *(has(r"^\S+[:,]"), has("[?\N{FULLWIDTH QUESTION MARK}]"), has(r"^[!/]\w"), has("://")),
            np.log1p(pc.utf8_length(channel.texts).to_numpy()) / 4,
            np.log1p(gaps / 60),
            *(each == NOBODY for each in (spoke, called)),
            *(np.log1p(np.where(each == NOBODY, LONG_AGO, own - each)) / 3 for each in (spoke, called, addressed)),
            *(np.log1p((seconds - seconds[each]) * (each != NOBODY) / 60) / 2 for each in (spoke, called)),
            flags(turns.field("time").is_valid()),
        ]
        return cls(channel, places(offsets), seconds, partners, callers, np.stack(columns, 1, dtype=np.float32))

    def candidates(self, turns: Ints, reach: int) -> tuple[Ints, Flags]:  # each [turns, reach + 1]
        """Each turn and those before it, and which of them are in its dialogue. The others repeat its first turn."""
        distances, place = np.arange(reach + 1), self.places[turns, None]
        return turns[:, None] - np.minimum(distances, place), distances <= place

    def pairs(self, turns: Ints, reach: int) -> Features:  # [turns, reach + 1, PAIR_FEATURES]
        earlier, _ = self.candidates(turns, reach)
        distance = turns[:, None] - earlier
        people = (self.channel.speakers, self.channel.addressees, self.channel.mentions, self.partners, self.callers)
        ours, theirs = [each[turns, None] for each in people], [each[earlier] for each in people]
        by, to = ([same(each, theirs[side]) & (distance > 0) for each in ours] for side in (0, 1))
        about_us = [same(ours[0], each) & (distance > 0) for each in theirs[2:]]
        exchanged = (by[0] & to[1]) | (by[1] & to[0]), (by[0] & to[3]) | (by[3] & to[0])
        # A reply tends to answer the latest turn of its sort, so those in between count.
        sorts = (by[0], by[1], to[0], *exchanged, (theirs[0] != NOBODY) & (distance > 0))
        since = [np.cumsum(each, axis=1) - each for each in sorts]
        later = np.tri(reach + 1, k=-1, dtype=np.bool_) & (distance > 0)[:, None]
        spoken, called = ((later & (theirs[0][..., None] == each[:, None])).sum(2) for each in theirs[:2])
        minutes = (self.seconds[turns, None] - self.seconds[earlier]) / 60
        columns = [
            *(*by, *to, *about_us, same(ours[1], theirs[2]), *exchanged),
            *(part for each in (*since, spoken, called) for part in (each == 0, np.log1p(each, dtype=np.float32) / 2)),
            *(distance == 0, distance == 1, np.log1p(distance) / 3, minutes < 0.5, minutes > 5, np.log1p(minutes) / 2),
        ]
        return np.stack(columns, 2, dtype=np.float32)


def same(one: Ints, other: Ints) -> Flags:
    return np.asarray((one == other) & (one != NOBODY))


def latest(people: Ints, wanted: Ints) -> Ints:
    """For each turn, the latest earlier one where `people` has its `wanted` person, or `NOBODY`."""
    count, own = len(people), np.arange(len(people))
    keys = np.sort(np.append(people * count + own, -count - 1))
    person, turn = np.divmod(keys[np.searchsorted(keys, wanted * count + own) - 1], count)
    return np.asarray(np.where(same(person, wanted) & (own - turn < LONG_AGO), turn, NOBODY))
