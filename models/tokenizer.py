"""From text to token ids, for our own BPE and for a hub model's tokenizer alike."""

import json
import shutil
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from tokenizers import Tokenizer

from dialoguebert.data_contracts.dialogue import ROLES, flags, flatten
from dialoguebert.data_contracts.errors import UserError, require_format
from dialoguebert.data_contracts.ragged import Flags, Ints, offsets_of, ranges
from dialoguebert.models.tokenized import CUSTOMER, MEMBER, ROLE_IDS, Tokenized

FORMAT = 1
VOCABULARY, SETTINGS, SENTENCEPIECE = FILES = ("tokenizer.json", "tokenizer_config.json", "tokenizer.model")


@dataclass(frozen=True)
class Markers:
    """The ids that code adds to text. No message can produce them."""

    start: int
    mask: int
    by_role: list[int]
    leading: bool
    """Whether a turn's marker comes before its text (`<Q> hi`) or after it (`hi [SEP]`)."""


class DialogueTokenizer:
    def __init__(self, folder: Path) -> None:
        settings = json.loads((folder / SETTINGS).read_bytes())["dialoguebert"]
        require_format(settings["format"], FORMAT, folder / SETTINGS)
        self.folder = folder
        self.markers = Markers(**settings["markers"])
        self.backend = Tokenizer.from_file(str(folder / VOCABULARY))
        self.backend.no_padding()
        self.backend.no_truncation()
        self.backend.encode_special_tokens = True  # despite its name, this makes a typed "[MASK]" plain text
        self.splits_at_spaces: bool = settings["splits_at_spaces"]

    def __len__(self) -> int:
        return int(self.backend.get_vocab_size())

    def save(self, folder: Path) -> None:
        for name in FILES:
            if (self.folder / name).exists():
                shutil.copyfile(self.folder / name, folder / name)

    def encode(self, texts: pa.Array) -> tuple[NDArray[np.int32], Ints]:
        """Flat ids, and each text's offsets into them. Chat repeats itself, so each distinct word is encoded once."""
        if self.splits_at_spaces:
            words, word_offsets = flatten(pc.split_pattern(texts, " "))
        else:
            words, word_offsets = texts, np.arange(len(texts) + 1)
        coded = words.dictionary_encode()
        encodings = self.backend.encode_batch_fast(coded.dictionary.to_pylist(), add_special_tokens=False)
        pieces = [encoding.ids for encoding in encodings]
        lengths = np.fromiter(map(len, pieces), np.int64, len(pieces))
        distinct = np.fromiter(chain.from_iterable(pieces), np.int32)
        which = coded.indices.to_numpy()
        return distinct[ranges(offsets_of(lengths)[which], lengths[which])], offsets_of(lengths[which])[word_offsets]

    def tokenize(self, dialogues: pa.Table) -> Tokenized:
        turns, dialogue_offsets = flatten(dialogues["turns"])
        return Tokenized(*self.encode(turns.field("text")), role_ids(turns), dialogue_offsets)

    @cached_property
    def ordinary_ids(self) -> Ints:
        special = [index for index, token in self.backend.get_added_tokens_decoder().items() if token.special]
        return np.setdiff1d(np.arange(len(self)), special)

    @cached_property
    def word_edges(self) -> tuple[Flags, Flags]:
        """For each id: can it continue a word, and can a word go on after it? Each Chinese character is a word."""
        pieces = pa.array([self.backend.id_to_token(index) or "" for index in range(len(self))])
        letter = r"[^\PL\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}Ġ]|\pN"  # Ġ is a byte-level vocabulary's space
        prefix = getattr(self.backend.model, "continuing_subword_prefix", None) or ""
        continues = pc.match_substring_regex(pieces, f"^({prefix}({letter})|<0x[4-9AB].>$)")
        stays_open = pc.match_substring_regex(pieces, f"({letter}|[▁Ġ]|^<0x[4-9A-F].>)$")
        return flags(continues), flags(stays_open)

    def word_starts(self, ids: Ints) -> Flags:
        continues, stays_open = self.word_edges
        return np.concatenate([[True], ~(continues[ids[1:]] & stays_open[ids[:-1]])])


def role_ids(turns: pa.Array) -> Ints:
    named = pc.index_in(turns.field("role"), pa.array(ROLES)).fill_null(-1).to_numpy()
    return np.where(named >= 0, named, np.where(flags(turns.field("speaker").is_valid()), MEMBER, CUSTOMER))


def write_tokenizer(folder: Path, backend: Tokenizer, markers: Markers, special_tokens: dict[str, Any]) -> None:
    """Saves in transformers' format, with what the packer needs to know under a key of our own."""
    backend.save(str(folder / VOCABULARY))
    splitter = json.loads(backend.to_str())["pre_tokenizer"] or {}
    first_split = splitter.get("pretokenizers", [splitter])[0].get("type")
    settings = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "split_special_tokens": True,
        **special_tokens,
        "dialoguebert": {
            "format": FORMAT,
            "markers": asdict(markers),
            "splits_at_spaces": first_split in ("WhitespaceSplit", "BertPreTokenizer"),
        },
    }
    (folder / SETTINGS).write_text(json.dumps(settings, indent=1), encoding="utf-8")


def adopt_tokenizer(source: Path, folder: Path) -> None:
    """Copies a checkpoint's tokenizer. A hub model keeps its own markers, so one turn reads `[CLS] text [SEP]`."""
    if (source / SETTINGS).exists() and "dialoguebert" in json.loads((source / SETTINGS).read_bytes()):
        DialogueTokenizer(source).save(folder)
        return
    from transformers import AutoTokenizer  # slow to import, and needed for nothing else here

    theirs: Any = AutoTokenizer.from_pretrained(source)
    if None in (theirs.cls_token_id, theirs.sep_token_id, theirs.mask_token_id):
        raise UserError(f"The tokenizer in {source} lacks a start, separator or mask token. Use a BERT-like encoder.")
    markers = Markers(theirs.cls_token_id, theirs.mask_token_id, [theirs.sep_token_id] * len(ROLE_IDS), leading=False)
    write_tokenizer(folder, theirs.backend_tokenizer, markers, theirs.special_tokens_map)
