import json

import numpy as np
import pyarrow as pa
import pytest
import sentencepiece
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

from chats import HUB_MODEL, dialogue
from dialoguebert.data_contracts.config import EncoderConfig
from dialoguebert.data_contracts.dialogue import flatten, from_records
from dialoguebert.models.bpe import RESERVED
from dialoguebert.models.encoder import DialogueEncoder
from dialoguebert.models.folders import locate_checkpoint
from dialoguebert.models.tokenizer import DialogueTokenizer, adopt_tokenizer
from dialoguebert.tasks.stages.tokenizer import learn_tokenizer

PIECES = ["my", "kettle", "Refund", " ", "  ", "\n", "\u00a0", "\t", ",", "é", "退款", "🙏", "12", "<PHONE_1>", "'s"]
texts = st.lists(st.lists(st.sampled_from(PIECES), max_size=8).map("".join), min_size=1, max_size=5)


@pytest.fixture(scope="module")
def hub_tokenizer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hub")
    adopt_tokenizer(locate_checkpoint(HUB_MODEL), folder)
    return DialogueTokenizer(folder)


def encoded(tokenizer, texts):
    tokens, offsets = tokenizer.encode(pa.array(texts))
    return [each.tolist() for each in np.split(tokens, offsets[1:-1])]


def learned(folder, texts, vocab_size):
    counts = learn_tokenizer([from_records([dialogue(*texts)])], vocab_size, folder)
    return DialogueTokenizer(folder), counts["vocabulary"]


@given(texts)
def test_encoding_word_by_word_equals_encoding_whole_texts(tokenizer, hub_tokenizer, texts):
    for each in (tokenizer, hub_tokenizer):
        assert each.splits_at_spaces
        assert encoded(each, texts) == [each.backend.encode(text, add_special_tokens=False).ids for text in texts]


@given(texts)
def test_ids_equal_sentencepieces(tokenizer, chats, texts):
    processor = sentencepiece.SentencePieceProcessor(str(tokenizer.folder / "tokenizer.model"))
    texts += flatten(chats["turns"])[0].field("text")[:200].to_pylist()
    assert encoded(tokenizer, texts) == processor.encode(texts)


def test_typed_special_tokens_stay_text(tokenizer, hub_tokenizer):
    typed = [f"{before}{token}" for token in (*RESERVED, "[SEP]") for before in ("", "a ", "<PHONE_1>")]
    for each in (tokenizer, hub_tokenizer):
        assert np.isin(each.encode(pa.array(typed))[0], each.ordinary_ids).all()
    assert AutoTokenizer.from_pretrained(tokenizer.folder)(typed, add_special_tokens=False).input_ids == encoded(
        tokenizer, typed
    )


def test_unseen_characters_fall_back_to_bytes_and_a_placeholder_is_one_token(tokenizer):
    (ids,) = encoded(tokenizer, ["Ｏ退款🙏<PHONE_1>"])
    assert tokenizer.backend.decode(ids) == "Ｏ退款🙏<PHONE_1>"
    assert tokenizer.backend.id_to_token(ids[-1]) == "<PHONE_1>"


def test_vocabulary_size_is_a_ceiling(tmp_path):
    tokenizer, size = learned(tmp_path, ["hi", "hello"], 50_000)
    assert len(tokenizer) == size < 400
    assert DialogueEncoder.create(EncoderConfig(size="tiny"), tokenizer, None).backbone.config.vocab_size == size


def test_a_large_alphabet_fits_a_small_ceiling(tmp_path):
    text = "".join(map(chr, range(0x4E00, 0x5E00)))
    tokenizer, size = learned(tmp_path, [text], 512)
    assert size <= 512
    assert tokenizer.backend.decode(encoded(tokenizer, [text])[0]) == text


def test_long_lines_are_learned_from(tmp_path):
    tokenizer, _ = learned(tmp_path, ["我要退款" * 5000], 600)
    assert len(encoded(tokenizer, ["我要退款" * 8])[0]) <= 8


def test_offsets_refer_to_the_original_text_also_for_bytes_and_a_lone_space_piece(tokenizer):
    text = "ﬁne  Ｏ\n退款 kettle"
    encoding = tokenizer.backend.encode(text, add_special_tokens=False)
    assert text[slice(*encoding.offsets[-1])] == "kettle"
    assert {"▁", "<0xE9>"} <= set(encoding.tokens)
    assert {place for start, end in encoding.offsets for place in range(start, end)} == {
        n for n, c in enumerate(text) if not c.isspace()
    }


def test_whole_words_span_pieces_but_not_signs_or_chinese(tokenizer, hub_tokenizer):
    for each in (tokenizer, hub_tokenizer):
        words = each.word_starts(each.encode(pa.array(["zygomorphically, kettle 中国"]))[0])
        assert 5 <= words.sum() <= 6 < len(words)  # our BPE has a lone "▁" before the Chinese


def test_training_twice_gives_the_same_bytes(tokenizer, chats, tmp_path):
    learn_tokenizer([chats], 900, tmp_path)
    assert all(path.read_bytes() == (tokenizer.folder / path.name).read_bytes() for path in tmp_path.iterdir())
    assert json.loads((tmp_path / "tokenizer_config.json").read_bytes())["dialoguebert"]["format"] == 1
