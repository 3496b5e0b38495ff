"""Hashes that recognise the same dialogue again, whatever its id, labels, case and spacing.

They are taken from the text with placeholders. So they reveal nothing personal, and a labelled dialogue, which is
stored with invented values, still matches its copy in the corpus.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
from xxhash import xxh3_64_intdigest

from dialoguebert.data_contracts.dialogue import flatten
from dialoguebert.data_contracts.ragged import Hashes, Ints, offsets_of, owners, prefix_hashes

FINGERPRINTS = pa.schema(
    {
        "whole": pa.uint64(),
        "prefixes": pa.list_(pa.uint64()),  # after each turn
        "distinctive": pa.bool_(),  # long enough that a dialogue which starts with it is the same one
        "lot": pa.uint8(),  # decides a labelled dialogue's split
    }
)
LOTS = 100
DISTINCTIVE_CHARACTERS = 80
HASHES_AT_ONCE = 16_000_000


def spoken(dialogues: pa.Table) -> tuple[pl.Series, Ints]:
    """The normalised text of each turn, then of the right candidate if there is one."""
    turns, offsets = flatten(dialogues["turns"])
    candidates, candidate_offsets = flatten(dialogues["candidates"])
    answers = np.asarray(dialogues["answer"].fill_null(-1))
    answered = np.flatnonzero(answers >= 0)
    texts = pa.concat_arrays(
        [turns.field("text"), candidates.field("text").take(candidate_offsets[answered] + answers[answered])]
    )
    order = np.argsort(np.concatenate([owners(offsets), answered]), kind="stable")
    plain = pl.Series(texts).gather(order).str.to_lowercase().str.replace_all(r"\s\s+|[^\S ]", " ").str.strip_chars()
    return plain, offsets_of(np.diff(offsets) + (answers >= 0))


def running_hashes(texts: pl.Series, offsets: Ints) -> Hashes:
    hashes = np.fromiter(map(xxh3_64_intdigest, texts.cast(pl.Binary).to_list()), np.uint64, len(texts))
    return prefix_hashes(hashes, offsets)


def fingerprints(with_placeholders: pa.Table, raw: pa.Table | None = None) -> pa.Table:
    """Lots come from the raw text, where it is given, so they outlast any change to the anonymiser."""
    texts, offsets = spoken(with_placeholders)
    prefixes, last = running_hashes(texts, offsets), offsets[1:] - 1
    characters = np.diff(offsets_of(texts.str.len_chars().to_numpy())[offsets])
    distinctive = (np.diff(offsets) > 1) & (characters >= DISTINCTIVE_CHARACTERS)
    lots = np.zeros(len(last)) if raw is None else running_hashes(*spoken(raw))[last] % LOTS
    columns = [prefixes[last], pa.ListArray.from_arrays(offsets, prefixes), distinctive, lots.astype(np.uint8)]
    return pa.table(columns, names=FINGERPRINTS.names).cast(FINGERPRINTS)


def map_fingerprints(path: Path) -> pa.Table:
    with pa.memory_map(str(path)) as file:
        return pa.ipc.open_stream(file).read_all()


def repeats(tables: Sequence[pa.Table]) -> Ints:
    """The sorted rows, counted over all tables, whose dialogue came before. A large corpus takes several passes."""
    chunks = [chunk.to_numpy() for table in tables for chunk in table["whole"].chunks]
    offsets = offsets_of(np.array([len(chunk) for chunk in chunks], np.int64))
    passes = int(-(-offsets[-1] // HASHES_AT_ONCE))
    found = [np.empty(0, np.int64)]
    for residue in range(passes):
        chosen = [np.flatnonzero(chunk % passes == residue) for chunk in chunks]
        hashes = np.concatenate([chunk[own] for chunk, own in zip(chunks, chosen, strict=True)])
        rows = np.concatenate([own + start for own, start in zip(chosen, offsets[:-1], strict=True)])
        found.append(np.delete(rows, np.unique(hashes, return_index=True)[1]))
    return np.sort(np.concatenate(found))


def copies_of(held_out: pa.Table, others: pa.Table) -> Ints:
    """The rows of `others` that equal a held-out dialogue, or that go on from a distinctive one."""
    prefixes, offsets = flatten(others["prefixes"])
    openings = pl.Series(held_out["whole"].filter(held_out["distinctive"])).implode()
    continuing = owners(offsets)[pl.Series(prefixes).is_in(openings).to_numpy()]
    equal = pl.Series(others["whole"]).is_in(pl.Series(held_out["whole"]).implode()).to_numpy()
    return np.union1d(np.flatnonzero(equal), continuing)
