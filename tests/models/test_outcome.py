import numpy as np
import pytest
import torch

from chats import dialogue
from dialoguebert.data_contracts.config import FinetuneConfig
from dialoguebert.data_contracts.dialogue import from_records, to_records
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.models.kinds.kind import kind_named
from dialoguebert.models.kinds.outcome import with_solution
from dialoguebert.tasks.paraphrases import paraphrased
from dialoguebert.tasks.writing import json_lines


def decided(*outcomes):
    return {"turns": [{"text": "hi", "outcome": each} for each in outcomes]}


def untrained(encoder, train, system="dstc8", **settings):
    kind, config = kind_named("outcome", system), FinetuneConfig(**settings)
    torch.manual_seed(0)
    head = kind(encoder, 40, kind.settings_for(train, config)).eval()
    head.prime(train, config)
    return head


def test_a_dialogue_is_solved_where_its_last_decision_accepts():
    given = [decided("reject", "accept", None, "none"), decided("accept", "reject"), decided("none"), decided("accept")]
    table = with_solution(from_records(given))
    found = [(record["solved"], record["solved_at"]) for record in to_records(table)]
    assert found == [(True, 1), (False, None), (False, None), (True, 0)]
    assert json_lines(table).count(b'"solved":false,"solved_at":null') == 2


def test_precision_and_recall_are_of_decisions(encoder, chats):
    gold = from_records([decided("none", "accept", "reject", "accept"), decided("none", "none")])
    guessed = from_records([decided("none", "accept", "none", "none"), decided("none", "none")])
    scores = untrained(encoder, chats, "default").compare(gold, guessed).scores()
    assert [scores[name] for name in ("dialogue_accuracy", "precision", "recall")] == [50, 100, 33.33]


@pytest.mark.parametrize("system", ["default", "dstc8"])
def test_decisions_weigh_what_is_asked(encoder, chats, system):
    def loss(weight, outcome):
        kind = untrained(encoder, chats, system, decision_weight=weight)
        kind.prototypes.data.fill_(1)  # so that it is unsure
        return kind(kind.examples(from_records([decided(outcome)]), None).batch(np.arange(1), None))[
            "outcome"
        ].loss.item()

    assert [loss(2, each) / loss(1, each) for each in ("accept", "none")] == pytest.approx([2, 1])


@pytest.mark.parametrize("look_ahead", [False, True])
def test_the_lstm_labels_every_turn_and_looks_ahead_only_on_request(encoder, chats, look_ahead):
    kind = untrained(encoder, chats, look_ahead=look_ahead)
    asked = [dialogue("", "a refund?", "yes " * 99), dialogue("", "a refund?", "no 不要", *["hm"] * 40)]
    one, other = (record["turns"] for record in to_records(kind.predict(from_records(asked))))
    assert all("outcome" in turn for turn in other[::2])
    assert (one[0]["confidence"] != pytest.approx(other[0]["confidence"], abs=1e-6)) == look_ahead


def test_word_vectors_from_files_are_joined_and_fixed(encoder, chats, tmp_path):
    (glove := tmp_path / "glove.txt").write_text("\ufeffkettle 1 2\r\nunseen 3 4\r\n\r\n", encoding="utf-8")
    (word2vec := tmp_path / "word2vec.txt").write_text("1 1\nkettle 5 \n")
    words = untrained(encoder, chats, word_vectors=[glove, word2vec]).words.weight
    assert (sorted(words.tolist()), words.requires_grad) == ([[0, 0, 0], [1, 2, 5], [3, 4, 0]], False)
    glove.write_text("kettle 1 2\ntent 3\n")
    with pytest.raises(UserError, match="vectors of one size"):
        untrained(encoder, chats, word_vectors=[glove])


def test_paraphrases_reword_a_copy_and_keep_its_labels():
    train = from_records(
        [{"turns": [{"text": "A tent?"}, {"text": "yes please!", "outcome": "accept"}]}, decided("none")]
    )
    (copy,) = to_records(paraphrased(train, from_records([dialogue("Yes, please", "Sure"), dialogue("hi")]), seed=0))
    assert copy["turns"] == [{"text": "A tent?"}, {"text": "Sure", "outcome": "accept"}]
