import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dialoguebert.data_contracts.ragged import offsets_of
from dialoguebert.models.corpus import Corpus, write_encoded
from dialoguebert.models.packing import Packer
from dialoguebert.models.shuffling import epoch_batch, shuffled
from dialoguebert.models.tokenized import Tokenized
from dialoguebert.models.tokenizer import Markers

LEADING, TRAILING = Markers(1, 2, [3, 4, 5, 6], leading=True), Markers(1, 2, [7] * 4, leading=False)
shapes = st.lists(st.lists(st.integers(0, 30), min_size=1, max_size=12), min_size=1, max_size=4)


def tokenized(dialogues):
    """From the lengths of turns. Tokens count up from 10."""
    lengths = np.array([length for turns in dialogues for length in turns])
    roles, sizes = np.arange(len(lengths)) % 2, np.array([len(turns) for turns in dialogues])
    return Tokenized(np.arange(10, 10 + lengths.sum(), dtype=np.int32), offsets_of(lengths), roles, offsets_of(sizes))


def test_sequences_lie_end_to_end_and_restart_their_ids():
    dialogues, turns, slots = tokenized([[2, 3], [0]]), np.array([0, 1, 2]), np.array([0, 2, 3])
    packed = Packer(LEADING, 16, max_turn_tokens=2).pack(dialogues, turns, slots)
    assert packed.input_ids.tolist() == [1, 3, 10, 11, 4, 12, 13, 1, 3]
    assert packed.position_ids.tolist() == [0, 1, 2, 3, 4, 5, 6, 0, 1]
    assert packed.turn_ids.tolist() == packed.role_ids.tolist() == [0, 0, 0, 0, 1, 1, 1, 0, 0]
    assert Packer(TRAILING, 16, 9).pack(dialogues, turns, slots).input_ids.tolist() == [
        1,
        10,
        11,
        7,
        12,
        13,
        14,
        7,
        1,
        7,
    ]


def views(packer, dialogues, wanted):
    """For each turn answered for, the first turn that it sees."""
    windows = packer.cover(tokenized(dialogues), wanted)
    assert all((windows.tokens <= packer.max_tokens) | (windows.end - windows.first == 1))
    spans = zip(windows.first, windows.fresh, windows.end, strict=True)
    return [(turn, first) for first, fresh, end in spans for turn in range(fresh, end) if wanted[turn]]


@given(shapes, st.integers(0, 99))
def test_windows_answer_for_each_wanted_turn_once_within_its_dialogue(dialogues, seed):
    owner = tokenized(dialogues).turn_dialogues
    wanted = np.random.default_rng(seed).random(len(owner)) < 0.5
    seen = views(Packer(LEADING, 24, 100), dialogues, wanted)
    assert [turn for turn, _ in seen] == np.flatnonzero(wanted).tolist()
    assert all(owner[turn] == owner[first] for turn, first in seen)
    assert set(seen) <= set(views(Packer(LEADING, 24, 100), dialogues, np.ones_like(wanted)))


@given(shapes)
def test_what_a_turn_sees_does_not_depend_on_later_turns(dialogues):
    turns, packer = dialogues[0], Packer(LEADING, 24, 100)
    whole = views(packer, [turns], np.ones(len(turns), bool))
    assert all(views(packer, [turns[:end]], np.ones(end, bool)) == whole[:end] for end in range(1, len(turns)))


@given(st.integers(1, 3000), st.integers(0, 5))
def test_a_shuffle_is_a_permutation(size, key):
    assert sorted(shuffled(np.arange(size), size, key)) == list(range(size))


def test_each_epoch_visits_everything_in_a_new_order():
    first, second = np.concatenate([epoch_batch(number, 8, 100, seed=0) for number in range(25)]).reshape(2, 100)
    assert sorted(first) == sorted(second) == list(range(100))
    assert (first != second).mean() > 0.9


def test_a_corpus_spans_its_shards_and_passes_over_its_skip_list(tmp_path):
    from datasets import Dataset

    for name, dialogues in (("a", [[1], [2], [3]]), ("b", [[4], [5], [6]])):
        write_encoded(tokenized(dialogues).to_arrow(), tmp_path / name)
    corpus = Corpus([tmp_path / "a", tmp_path / "b"], skipped=np.array([0, 2, 3]))
    assert corpus.take(np.arange(len(corpus))).turn_lengths.tolist() == [2, 5, 6]
    assert Dataset.from_file(str(tmp_path / "a"))[1]["tokens"] == [[11, 12]]
