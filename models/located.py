"""Tokens that know their place in the text."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialoguebert.data_contracts.dialogue import flatten
from dialoguebert.data_contracts.ragged import Flags, Ints, offsets_of, owners, ranges
from dialoguebert.models.tokenized import Tokenized
from dialoguebert.models.tokenizer import DialogueTokenizer, role_ids

UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]{2}")
"""Thai, Lao, Japanese and Chinese, where a token can reach across the edge of a word."""


@dataclass(frozen=True)
class Located(Tokenized):
    characters: str
    """All turns, end to end."""
    character_offsets: Ints  # [turns + 1]
    starts: Ints  # [tokens], into characters, as are the ends
    ends: Ints

    @classmethod
    def of(cls, dialogues: pa.Table, tokenizer: DialogueTokenizer) -> Self:
        turns, dialogue_offsets = flatten(dialogues["turns"])
        coded = turns.field("text").dictionary_encode()
        texts, which = coded.dictionary.to_pylist(), coded.indices.to_numpy()
        found = [
            by_character(text, encoding.ids, encoding.offsets, tokenizer)
            for text, encoding in zip(
                texts, tokenizer.backend.encode_batch(texts, add_special_tokens=False), strict=True
            )
        ]
        lengths = np.array([len(each) for each in found], np.int64)
        distinct = np.array([token for each in found for token in each], np.int64).reshape(-1, 3)
        ids, starts, ends = distinct[ranges(offsets_of(lengths)[which], lengths[which])].T
        turn_offsets = offsets_of(lengths[which])
        characters, character_offsets = joined_texts(turns)
        origins = character_offsets[owners(turn_offsets)]
        plain = (ids.astype(np.int32), turn_offsets, role_ids(turns), dialogue_offsets)
        return cls(*plain, characters, character_offsets, origins + starts, origins + ends)

    @cached_property
    def shares_a_character(self) -> Flags:
        """With the token before it, as the bytes of a rare character do."""
        return self.starts < np.append(0, self.ends)[:-1]


def by_character(
    text: str, ids: list[int], offsets: list[tuple[int, int]], tokenizer: DialogueTokenizer
) -> list[tuple[int, int, int]]:
    """Each token's id, start and end. In unspaced scripts each character is a token, so any span can be marked."""
    tokens = [(token, start, end) for token, (start, end) in zip(ids, offsets, strict=True)]
    if not UNSPACED.search(text):
        return tokens
    parted: list[tuple[int, int, int]] = []
    for token, start, end in tokens:
        places = [n for n in range(start, end) if not text[n].isspace()] if UNSPACED.search(text, start, end) else []
        singles = [(single, n, n + 1) for n in places if (single := tokenizer.backend.token_to_id(text[n])) is not None]
        parted += singles if singles and len(singles) == len(places) else [(token, start, end)]
    return parted


def joined_texts(turns: pa.Array) -> tuple[str, Ints]:
    texts = turns.field("text")
    return "".join(texts.to_pylist()), offsets_of(pc.utf8_length(texts).to_numpy())


def within_words(characters: str, character_offsets: Ints) -> Flags:  # [characters + 1]
    """The places between two digits, or two letters of an alphabet that has capitals and so spaces its words."""
    each = np.frombuffer(characters.encode("utf-32-le"), "<U1")
    sort = np.where(np.strings.isdigit(each), 2, np.strings.islower(each) | np.strings.isupper(each))
    within = np.zeros(len(each) + 1, np.bool_)
    within[1:-1] = (sort[1:] == sort[:-1]) & (sort[1:] > 0)
    within[character_offsets] = False
    return within
