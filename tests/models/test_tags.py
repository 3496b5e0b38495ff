from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from chats import HUB_MODEL
from dialoguebert.data_contracts.config import FinetuneConfig
from dialoguebert.data_contracts.dialogue import from_records, to_records
from dialoguebert.data_contracts.ragged import offsets_of
from dialoguebert.models.folders import locate_checkpoint
from dialoguebert.models.kinds.entities import Entities
from dialoguebert.models.kinds.tags import best_valid_tags
from dialoguebert.models.located import Located
from dialoguebert.models.tokenizer import DialogueTokenizer, adopt_tokenizer
from dialoguebert.tasks.stages.tokenizer import learn_tokenizer

MARKED = [
    "my [Bosch] [kettle] leaks",
    "  two\u00a0spaces,\t[New  York]\n[New York]  ",
    "🫖🫖 [Zoë] and [Rene\u0301], at [13:00]!",
    "[İstanbul] typed [MASK] and [𝔘𝔫𝔦]",
    "我想去[北京]的[故宫]博物院",
    "",
    "so " * 700 + "[the very] end, [Oslo]",
]


def marked(text):
    """Brackets mark the entities."""
    parts = text.replace("]", "[").split("[")
    edges = offsets_of(np.array([len(part) for part in parts])).tolist()
    spans = [{"start": start, "end": end, "label": "x"} for start, end in zip(edges[1:-1:2], edges[2::2], strict=True)]
    return {"text": "".join(parts), "entities": spans}


def through_tags(encoder, turns):
    """What a perfect tagger would return, and how many spans it was not taught."""
    table = from_records([{"turns": turns}])
    kind = Entities(encoder, 64, Entities.settings_for(table, FinetuneConfig()))
    text = kind.read(table)
    logits = torch.nn.functional.one_hot(torch.from_numpy(kind.classes(table, text)), kind.class_count) * 50.0
    (record,) = to_records(kind.decode(table, text, logits))
    spans = [[(each["start"], each["end"], each["label"]) for each in turn["entities"]] for turn in record["turns"]]
    return spans, kind.notes(table)["spans_left_out"]


@pytest.mark.parametrize("vocabulary", ["ours", "hub"])
def test_spans_come_back_from_tags_in_the_original_characters(encoder, chats, tmp_path, vocabulary):
    turns = [marked(text) for text in MARKED]
    if vocabulary == "hub":
        adopt_tokenizer(locate_checkpoint(HUB_MODEL), tmp_path)
    else:  # it learns pieces that reach across the edges of the Chinese spans
        learn_tokenizer([chats, from_records([{"turns": turns[4:5]}] * 50)], 900, tmp_path)
    encoder.tokenizer = DialogueTokenizer(tmp_path)
    expected = [[(each["start"], each["end"], "x") for each in turn["entities"]] for turn in turns]
    assert through_tags(encoder, turns) == (expected, 0)


def test_located_tokens_are_the_plain_ones(tokenizer, chats):
    located, plain = Located.of(chats, tokenizer), tokenizer.tokenize(chats)
    assert located.to_arrow() == plain.to_arrow()


def test_of_overlapping_spans_the_longer_is_taught_and_the_rest_are_counted(encoder):
    given = [(0, 3, "word"), (0, 13, "city"), (0, 13, "city"), (9, 17, "other"), (18, 22, "word")]
    entities = [{"start": start, "end": end, "label": label} for start, end, label in given]
    spans, left_out = through_tags(encoder, [{"text": "New York City and Oslo", "entities": entities}])
    assert (spans, left_out) == ([[(0, 13, "city"), (18, 22, "word")]], 2)


def test_spans_may_cut_words_only_if_the_training_spans_do():
    settings = [
        Entities.settings_for(from_records([{"turns": [marked(text)]}]), FinetuneConfig())
        for text in ("[Oslo] at [8]pm", "[Oslo]ssa")
    ]
    assert [each["whole_words"] for each in settings] == [True, False]


def is_valid(tags, joined):
    steps = zip([0, *tags[:-1]], tags, joined, strict=True)
    return all(tag == before + before % 2 for before, tag, held in steps if held or (tag and tag % 2 == 0))


@given(st.lists(st.integers(0, 4), min_size=1, max_size=4), st.integers(0, 2**32 - 1))
def test_decoding_finds_the_likeliest_valid_tags(lengths, seed):
    rng, offsets = np.random.default_rng(seed), offsets_of(np.array(lengths))
    chances, joined = rng.normal(size=(offsets[-1], 5)).astype(np.float32), rng.random(offsets[-1]) < 0.3
    joined[offsets[:-1][np.array(lengths) > 0]] = False
    tags = best_valid_tags(chances, offsets, joined)
    for start, length in zip(offsets[:-1], lengths, strict=True):
        if length:
            own = np.arange(start, start + length)
            valid = (each for each in product(range(5), repeat=length) if is_valid(each, joined[own]))
            assert tuple(tags[own]) == max(valid, key=lambda each, own=own: chances[own, each].sum())
