"""Trains a SentencePiece BPE, and saves it also as a `tokenizers` model, which gives offsets and the same ids."""

import io
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import sentencepiece
from tokenizers import AddedToken, Regex, Tokenizer, decoders, pre_tokenizers, processors
from tokenizers.models import BPE

from dialoguebert.models.tokenizer import SENTENCEPIECE, Markers, write_tokenizer

SPECIAL_TOKENS = {"pad_token": "[PAD]", "unk_token": "[UNK]", "cls_token": "[CLS]", "mask_token": "[MASK]"}
ROLE_MARKERS = ("<Q>", "<A>", "<S>", "<M>")  # in the order of the role ids
RESERVED = (*SPECIAL_TOKENS.values(), *ROLE_MARKERS)
LONGEST_WORD = 128
"""In characters. Chinese has no spaces; longer runs are cut up, because SentencePiece would skip them."""


def train_bpe(words: Mapping[str, int], vocab_size: int, placeholders: Sequence[str], folder: Path) -> int:
    """Learns from counts of words, and returns the real size of the vocabulary.

    Each placeholder, most needed first, becomes one token while they fill at most a third of the room.
    """
    room = vocab_size - len(RESERVED) - 256
    placeholders = placeholders[: room // 3]
    lines = training_lines(words, alphabet_size=(room - len(placeholders)) * 2 // 3)
    model = io.BytesIO()
    sentencepiece.set_min_log_level(2)
    # The only normalisation: every kind of white space is a space.
    spaces = [(chr(code), " ") for code in range(0x3001) if chr(code).isspace() and not 0x1C <= code <= 0x20]
    normalizer = sentencepiece.SentencePieceNormalizer(
        norm_map=spaces, add_dummy_prefix=True, escape_whitespaces=True, remove_extra_whitespaces=True
    )
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        input_format="tsv",
        model_writer=model,
        model_type="bpe",
        vocab_size=vocab_size,
        hard_vocab_limit=False,
        byte_fallback=True,
        character_coverage=1.0,
        normalizer=normalizer,
        pad_id=0,
        pad_piece=RESERVED[0],
        unk_id=1,
        unk_piece=RESERVED[1],
        bos_id=-1,
        eos_id=-1,
        control_symbols=list(RESERVED[2:]),
        user_defined_symbols=list(placeholders),
    )
    (folder / SENTENCEPIECE).write_bytes(model.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    pieces = [processor.id_to_piece(index) for index in range(len(processor))]
    roles = [pieces.index(marker) for marker in ROLE_MARKERS]
    markers = Markers(pieces.index("[CLS]"), pieces.index("[MASK]"), roles, leading=True)
    write_tokenizer(folder, as_tokenizers_model(pieces, placeholders), markers, SPECIAL_TOKENS)
    return len(pieces)


def training_lines(words: Mapping[str, int], alphabet_size: int) -> list[str]:
    """Lines of `word, tab, count`. Rare characters are left to byte fallback, so any alphabet fits any ceiling."""
    characters: Counter[str] = Counter()
    for word, count in sorted(words.items()):
        for character in word:
            characters[character] += count
    alphabet = "".join(character for character, _ in characters.most_common(alphabet_size) if character > " ")
    runs = re.compile(f"[a{re.escape(alphabet)}]{{1,{LONGEST_WORD}}}")
    return [f"{run}\t{count}" for word, count in sorted(words.items()) for run in runs.findall(word)] or ["a\t1"]


def as_tokenizers_model(pieces: Sequence[str], placeholders: Sequence[str]) -> Tokenizer:
    ids = {piece: index for index, piece in enumerate(pieces)}
    learned = dict.fromkeys(pieces[len(RESERVED) + len(placeholders) + 256 :])
    merges = [
        (piece[:cut], piece[cut:])
        for piece in learned
        for cut in range(1, len(piece))
        if piece[:cut] in learned and piece[cut:] in learned
    ]
    # `ignore_merges` takes a whole word that is in the vocabulary as it is: that is how placeholders are matched.
    tokenizer = Tokenizer(BPE(ids, merges, unk_token="[UNK]", byte_fallback=True, ignore_merges=True))
    # For the same reason, a "[MASK]" typed straight after a placeholder must be split.
    isolated = "|".join([*map(re.escape, placeholders), r"(?<=\d>)[\[<]"])
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.WhitespaceSplit(),
            pre_tokenizers.Metaspace(),
            pre_tokenizers.Split(Regex(isolated), "isolated"),
        ]
    )
    tokenizer.post_processor = processors.TemplateProcessing(
        single="[CLS] <Q> $A",
        pair="[CLS] <Q> $A <A> $B",
        special_tokens=[(token, ids[token]) for token in ("[CLS]", "<Q>", "<A>")],
    )
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", left=1)]
    )
    tokenizer.add_special_tokens([AddedToken(token, special=True) for token in RESERVED])
    return tokenizer
