"""What a reply is judged against: the dialogue so far or, in a group chat, the part that concerns its speaker."""

import numpy as np
import pyarrow as pa

from dialoguebert.data_contracts.dialogue import flags, flatten, with_turn_fields
from dialoguebert.data_contracts.ragged import Ints, offsets_of, owners, places, ranges
from dialoguebert.models.channel import NOBODY, Channel
from dialoguebert.models.tokenized import AGENT, CUSTOMER, MEMBER, Tokenized
from dialoguebert.models.tokenizer import DialogueTokenizer

LOOK_BACK = 128
FALLBACK_TURNS = 12
VIEWS_AT_ONCE = 8192


def contexts(
    dialogues: pa.Table, tokenizer: DialogueTokenizer, after: Ints, speakers: pa.Array, latest: int | None
) -> tuple[Tokenized, Ints]:
    """The text to read for replies that these speakers give after these turns, and the last turn of each context in it.

    In a group chat, each gets a *view*: the turns from and to its speaker, and the `latest` few. With `latest` None,
    there are no views. Roles serve as switch embeddings: in a view, the speaker is the agent, and whoever addresses
    them the customer.
    """
    channel, turns = Channel.of(dialogues), flatten(dialogues["turns"])[0]
    text = tokenizer.tokenize(with_turn_fields(dialogues, text=channel.texts))
    rows = text.turn_dialogues
    first_speaker = channel.speakers[text.dialogue_offsets[rows]]
    switched = np.where(
        channel.speakers == NOBODY, places(text.dialogue_offsets) % 2, channel.speakers != first_speaker
    )
    two_sided = flags(turns.field("role").is_null()) & ~channel.is_group[rows]
    text.roles[two_sided] = np.where(switched, AGENT, CUSTOMER)[two_sided]

    viewed = np.flatnonzero(channel.is_group[rows[after]] & flags(speakers.is_valid()))
    if latest is None or not len(viewed):
        return text, after
    people = channel.people(speakers.take(viewed), rows[after[viewed]])
    parts = np.array_split(np.arange(len(viewed)), -(-len(viewed) // VIEWS_AT_ONCE))
    joined = Tokenized.joined([text, *(views(text, channel, after[viewed[n]], people[n], latest) for n in parts)])
    last = after.copy()
    last[viewed] = joined.dialogue_offsets[len(text) + 1 :] - 1
    return joined, last


def views(text: Tokenized, channel: Channel, after: Ints, people: Ints, latest: int) -> Tokenized:
    counts = np.minimum(after + 1 - text.dialogue_offsets[text.turn_dialogues[after]], LOOK_BACK)
    turns, offsets = ranges(after + 1 - counts, counts), offsets_of(counts)
    view = owners(offsets)
    by, to = (
        (each[turns] == people[view]) & (people[view] != NOBODY) for each in (channel.speakers, channel.addressees)
    )
    # Of the latest turns, those that address nobody may be open to anyone.
    public = (channel.speakers[turns] != NOBODY) & (channel.addressees[turns] == NOBODY)
    later = offsets_of(public)[offsets[1:]][view] - np.cumsum(public)
    stranger = np.bincount(view, by | to) == 0
    kept = by | to | (public & (later < np.where(stranger, FALLBACK_TURNS, latest)[view]))
    kept[offsets[1:] - 1] |= np.bincount(view, kept) == 0
    turns, lengths = turns[kept], text.turn_lengths[turns[kept]]
    roles = np.select([by, to], [AGENT, CUSTOMER], MEMBER)[kept]
    tokens = text.tokens[ranges(text.turn_offsets[turns], lengths)]
    return Tokenized(tokens, offsets_of(lengths), roles, offsets_of(np.bincount(view[kept])))
