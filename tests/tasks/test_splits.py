import numpy as np
import pyarrow.parquet as pq
import pytest

from chats import dialogue
from dialoguebert.data_contracts.dialogue import from_records
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.tasks import fingerprints as module
from dialoguebert.tasks.fingerprints import copies_of, fingerprints, repeats
from dialoguebert.tasks.splits import Labelled, make_splits
from dialoguebert.tasks.stages.negatives import write_pool

OPENING = ("My new kettle leaks from the base whenever it boils", "Sorry to hear that, shall I send you another one?")


def labelled(*records):
    table = from_records(records)
    return Labelled(table, fingerprints(table, table))


@pytest.fixture
def split_ids(monkeypatch):
    def split_ids(numbers):
        data = labelled(*(dialogue(f"text {n % 500}", id=str(n)) for n in numbers))
        monkeypatch.setattr(Labelled, "read", lambda _: data)
        splits = make_splits("intent", {"train": ["a"], "dev": [], "test": []})
        return {name: set(map(int, split.dialogues["id"].to_pylist())) for name, split in splits.items()}

    return split_ids


def test_splits_stay_put_as_data_grows_and_keep_copies_together(split_ids):
    small, large = split_ids(range(300)), split_ids(range(999, -1, -1))
    assert all(
        small[name] <= large[name] == {n % 500 + copy for n in large[name] for copy in (0, 500)} for name in small
    )
    assert sum(map(len, large.values())) == 1000
    assert all(60 < len(large[name]) < 140 for name in ("dev", "test"))


def test_a_tiny_set_still_gets_every_split(split_ids):
    assert all(split_ids(range(4)).values())
    with pytest.raises(UserError, match="too few"):
        split_ids(range(1))


def test_repeats_ignore_ids_case_and_spacing_in_any_number_of_passes(monkeypatch):
    first = labelled(dialogue("a b", "c"), dialogue("a", "b c"), dialogue(" A\nb", "C", id="2")).fingerprints
    second = labelled(dialogue("c", "a b"), dialogue("a", "b c")).fingerprints
    assert repeats([first, second]).tolist() == [2, 4]
    monkeypatch.setattr(module, "HASHES_AT_ONCE", 2)
    assert repeats([first, second]).tolist() == [2, 4]


def test_a_held_out_question_matches_the_dialogue_that_it_was_cut_from_but_a_greeting_does_not():
    question = dialogue(OPENING[0], candidates=[{"text": "no"}, {"text": OPENING[1]}], answer=1)
    held_out = labelled(question, dialogue("hi", "hello")).fingerprints
    corpus = labelled(
        dialogue(*OPENING, "yes"), dialogue(OPENING[0], "no"), dialogue("hi", "hello", "help"), dialogue("hi", "hello")
    )
    assert np.array_equal(copies_of(held_out, corpus.fingerprints), [0, 3])


def test_negatives_never_come_from_dev_or_test(tmp_path):
    train = labelled(dialogue("a", "from train"), dialogue("b", "from dev"), dialogue(*OPENING, "c", "from test"))
    splits = {"train": train, "dev": labelled(dialogue("b", "from dev")), "test": labelled(dialogue(*OPENING))}
    write_pool(splits, tmp_path / "pool")
    assert pq.read_table(tmp_path / "pool")["text"].to_pylist() == ["from train"]
