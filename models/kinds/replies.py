"""Which turns count as replies, the pool of wrong ones, and questions made from plain dialogues."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialoguebert.data_contracts.dialogue import flags, flatten, make_dialogues, make_turns
from dialoguebert.data_contracts.ragged import Flags, offsets_of, owners, places, ranges

CANDIDATES = 100


def has_candidates(dialogues: pa.Table) -> Flags:
    return flags(pc.greater(pc.list_value_length(dialogues["candidates"]), 0))


def next_replies(dialogues: pa.Table) -> pa.Array:
    """For each turn, the reply to learn after it, or null.

    A dialogue with candidates has one: its answer. In a plain dialogue every agent turn but an opening one is a
    reply; where no turn names a role, all of them are.
    """
    turns, offsets = flatten(dialogues["turns"])
    candidates, candidate_offsets = flatten(dialogues["candidates"])
    row, roles = owners(offsets), turns.field("role")
    is_reply = flags(pc.or_kleene(pc.equal(roles, "agent"), roles.is_null()))
    is_reply &= (places(offsets) > 0) & ~has_candidates(dialogues)[row]
    source = np.full(len(turns), -1)
    source[np.flatnonzero(is_reply) - 1] = np.flatnonzero(is_reply)
    answers = np.asarray(dialogues["answer"].fill_null(-1))
    answered = np.flatnonzero(answers >= 0)
    source[offsets[answered + 1] - 1] = len(turns) + candidate_offsets[answered] + answers[answered]
    return pa.concat_arrays([turns, candidates]).take(pa.array(source, mask=source < 0))


def reply_pool(dialogues: pa.Table) -> pa.Array:
    """Every distinct reply and candidate, sorted."""
    texts = [next_replies(dialogues).drop_null().field("text"), flatten(dialogues["candidates"])[0].field("text")]
    return pa.concat_arrays(texts).unique().sort()


def answers_in(dialogues: pa.Table) -> pa.Array:
    """The texts that could be offered as replies: those of agents, and those with no role."""
    turns, _ = flatten(dialogues["turns"])
    return turns.field("text").filter(pc.equal(turns.field("role").fill_null("agent"), "agent"))


def as_questions(dialogues: pa.Table) -> pa.Table:
    """Cuts each plain dialogue before one reply, and hides that reply among up to 99 others from these dialogues."""
    posed = has_candidates(dialogues)
    plain = dialogues.filter(~posed)
    turns, offsets = flatten(plain["turns"])
    replies = next_replies(plain)
    last_turns = np.flatnonzero(flags(replies.is_valid()))
    if not len(last_turns):
        return dialogues.filter(posed)
    pool = reply_pool(plain)
    text_of = pc.index_in(replies.take(last_turns).field("text"), pool).to_numpy()

    rng = np.random.default_rng(0)
    order = rng.permutation(len(last_turns))
    rows, firsts = np.unique(owners(offsets)[last_turns[order]], return_index=True)
    chosen, size = order[firsts], min(CANDIDATES, len(pool))
    others = np.stack([rng.choice(len(pool) - 1, size - 1, replace=False) for _ in rows]).astype(np.int64)
    options = np.column_stack([others + (others >= text_of[chosen, None]), text_of[chosen]])
    options = rng.permuted(options, axis=1)

    true = replies.take(last_turns[chosen].repeat(size))  # all candidates get its speaker, which would give it away
    candidates = make_turns(
        {name: true.field(name) for name in ("role", "speaker")} | {"text": pool.take(options.ravel())}
    )
    kept = last_turns[chosen] + 1 - offsets[rows]
    questions = make_dialogues(
        id=plain["id"].take(rows),
        turns=pa.ListArray.from_arrays(offsets_of(kept), turns.take(ranges(offsets[rows], kept))),
        candidates=pa.ListArray.from_arrays(size * np.arange(len(rows) + 1), candidates),
        answer=pa.array((options == text_of[chosen, None]).argmax(axis=1)),
    )
    return pa.concat_tables([dialogues.filter(posed), questions]).combine_chunks()
