"""Each thing that can be added takes one piece of code and one line in a table. This file is that code for all four."""

import numpy as np
import pyarrow.parquet as pq

from chats import dialogue, read
from dialoguebert.data_contracts.config import AnonymizeConfig, EncoderConfig, PretrainConfig, TaskConfig
from dialoguebert.data_contracts.dialogue import from_records, to_records
from dialoguebert.models.finetuning import Finetuning
from dialoguebert.models.kinds import KINDS, Entry
from dialoguebert.models.kinds.turn_labels import TurnLabels
from dialoguebert.models.model import Model
from dialoguebert.models.objectives import OBJECTIVES
from dialoguebert.models.objectives.draft import Share
from dialoguebert.models.objectives.repl_disc import ReplacedTurn
from dialoguebert.models.pretrainer import Pretrainer
from dialoguebert.models.training.jobs import FinetuneJob
from dialoguebert.tasks.anonymizing import finding
from dialoguebert.tasks.anonymizing.anonymizer import Anonymizer
from dialoguebert.tasks.anonymizing.rules import Rule
from dialoguebert.tasks.reading.formats import FORMATS
from dialoguebert.tasks.reading.records import dialogue_chunks


class RareIntent(TurnLabels):
    field = "intent"
    metrics = ("macro_f1", "accuracy")


class ReplacedOpening(ReplacedTurn):
    def column(self, draft):
        return draft.present.argmax(axis=1)


def read_slashes(given):
    with given.source.open_text(given.config.encoding) as file:
        records = (
            (number, {"turns": [{"text": text} for text in line.strip().split("/")]})
            for number, line in enumerate(file, 1)
        )
        yield from dialogue_chunks(records, given.names)


def test_a_task_kind(chats, tokenizer, tmp_path, monkeypatch):
    monkeypatch.setitem(KINDS, "rare_intent", Entry(f"{__name__}:RareIntent"))
    pq.write_table(chats[:20], data := tmp_path / "chats.parquet")
    (out := tmp_path / "model").mkdir()
    settings = TaskConfig(kind="rare_intent", train=[str(data)])
    places = {"tokenizer": tokenizer.folder, "scratch": tmp_path, "out": out, "train": data, "dev": data}
    program = Finetuning(
        FinetuneJob(seed=0, encoder=EncoderConfig(size="tiny"), start=None, settings=settings, negatives=None, **places)
    )
    assert program.module(program.batch(0))["intent"].loss.requires_grad
    assert list(program.finish(program.module.state_dict(), out)["dev"]) == ["macro_f1", "accuracy"]
    assert Model.load(out).predict(["where is my parcel"])[0]["turns"][0]["intent"]


def test_an_objective(encoder, chats, monkeypatch):
    monkeypatch.setitem(OBJECTIVES, "opening", f"{__name__}:ReplacedOpening")
    text = encoder.tokenizer.tokenize(chats[:9])
    counts = np.bincount(text.tokens, minlength=encoder.backbone.config.vocab_size)
    module = Pretrainer(encoder, PretrainConfig(objectives={"mlm": 1, "opening": 1}), 48, counts)
    assert module(module.corrupt(Share(text, np.arange(8), 8, (0,))))["opening"].loss.requires_grad


def test_an_input_format(tmp_path, monkeypatch):
    monkeypatch.setitem(FORMATS, ".slashes", read_slashes)
    (path := tmp_path / "a.slashes").write_text("hi/hello\n")
    assert read(path) == [{"id": "1", "turns": [{"text": "hi"}, {"text": "hello"}]}]


def test_a_detector(monkeypatch):
    def anonymized():
        result = Anonymizer(AnonymizeConfig()).apply(from_records([dialogue("it is in the green locker")]), False)
        return to_records(result.dialogues)[0]["turns"][0]["text"]

    assert anonymized() == "it is in the green locker"
    monkeypatch.setattr(finding, "DETECTORS", [*finding.DETECTORS, Rule("PRIVATE", "[a-z]+ locker")])
    assert anonymized() == "it is in the <PRIVATE_1>"
