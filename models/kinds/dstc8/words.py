"""Words and their characters, for a model that reads no subwords. Words are known by hashes, so none is stored."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dialoguebert.data_contracts.dialogue import flatten
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.data_contracts.ragged import Ints, list_hashes, offsets_of, owners, places

TURN_WORDS, WORD_CHARACTERS, ALPHABET = 30, 18, 512
COMMON_WORDS = 100_000
"""So many are taken from the top of a file of vectors, beside the words of the training data."""


@dataclass(frozen=True)
class Words:
    distinct: pa.Array
    words: Ints  # into distinct
    turn_offsets: Ints
    dialogue_offsets: Ints

    @classmethod
    def of(cls, dialogues: pa.Table) -> Self:
        turns, dialogue_offsets = flatten(dialogues["turns"])
        spaced = pc.replace_substring_regex(pc.utf8_lower(turns.field("text")), r"([^\pL\pN\pM\s]|\p{Han})", r" \1 ")
        words, offsets = flatten(pc.utf8_split_whitespace(pc.utf8_trim_whitespace(spaced)))
        coded = words.filter(places(offsets) < TURN_WORDS).dictionary_encode()
        turn_offsets = offsets_of(np.minimum(np.diff(offsets), TURN_WORDS))
        return cls(coded.dictionary, coded.indices.to_numpy().astype(np.int64), turn_offsets, dialogue_offsets)


def code_points(words: pa.Array) -> tuple[Ints, Ints]:
    characters = np.frombuffer("".join(words.to_pylist()).encode("utf-32-le"), "<u4")
    return characters.astype(np.int64), offsets_of(pc.utf8_length(words).to_numpy())


def hashes(words: pa.Array) -> Ints:
    characters, offsets = code_points(words)
    return list_hashes(characters.astype(np.uint64), offsets).view(np.int64)


def spellings(words: pa.Array) -> Ints:  # [words, WORD_CHARACTERS], padded with 0
    characters, offsets = code_points(pc.utf8_slice_codeunits(words, 0, WORD_CHARACTERS))
    spelt = np.zeros((len(words), WORD_CHARACTERS), np.int64)
    spelt[owners(offsets), places(offsets)] = 1 + characters % (ALPHABET - 1)
    return spelt


def fixed_vectors(files: Sequence[Path], wanted: pa.Array) -> tuple[Ints, NDArray[np.float32]]:
    """Sorted hashes of words, and each word's vectors from all files, side by side. What a file lacks is zero."""
    tables = [dict(vectors_in(path, set(wanted.to_pylist()))) for path in files]
    words = sorted({word for table in tables for word in table})
    parts = []
    for path, table in zip(files, tables, strict=True):
        if len(sizes := {len(vector) for vector in table.values()}) != 1:
            raise UserError(f"{path} must hold vectors of one size, each on a line after its word, as GloVe's do.")
        absent = np.zeros(sizes.pop(), np.float32)
        parts.append(np.stack([table.get(word, absent) for word in words]))
    keys = hashes(pa.array(words))
    return np.sort(keys), np.hstack(parts)[np.argsort(keys)]


def vectors_in(path: Path, wanted: set[str]) -> Iterator[tuple[str, NDArray[np.float32]]]:
    try:
        with path.open(encoding="utf-8-sig", newline="\n") as file:
            for number, line in enumerate(file):
                word, _, numbers = line.strip().partition(" ")
                is_header = not number and word.isdigit() and numbers.isdigit()  # Word2Vec's
                if numbers and not is_header and (number < COMMON_WORDS or word in wanted):
                    yield word, np.array(numbers.split(), np.float32)
    except ValueError:
        raise UserError(f"{path} must be UTF-8 text with a word and its numbers on each line.") from None
