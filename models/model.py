"""A saved model, ready to use."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file

from dialoguebert.data_contracts.dialogue import TURN, Record, from_records, to_records
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.data_contracts.evaluation import Evaluation
from dialoguebert.models.embedding import embed
from dialoguebert.models.encoder import DialogueEncoder
from dialoguebert.models.evaluation import Redact, evaluate_predictions
from dialoguebert.models.folders import ADDITIONS, MEMBERS, ModelInfo, read_info, saved_model
from dialoguebert.models.hardware import tune_for_inference
from dialoguebert.models.kinds.kind import Kind, kind_named
from dialoguebert.models.suggesting import Suggester
from dialoguebert.models.tokenizer import DialogueTokenizer

Dialogues = Iterable[Mapping[str, Any] | str]
"""Each in the JSON Lines form. A string is a dialogue of one turn."""


class Model:
    def __init__(self, encoder: DialogueEncoder, head: Kind | None, folder: Path) -> None:
        self.encoder, self.head, self.folder = encoder, head, folder

    @classmethod
    def load(cls, location: str | PathLike[str], device: str | None = None, *, abstain: float = 0.0) -> Self:
        folder, device = saved_model(location), device or ("cuda" if torch.cuda.is_available() else "cpu")
        model = cls(*load_weights(folder, DialogueTokenizer(folder), device), folder.absolute())
        if abstain:
            model.kind.abstain(abstain)
        return model

    @property
    def info(self) -> ModelInfo:
        return self.encoder.info

    @property
    def kind(self) -> Kind:
        if not self.head:
            raise UserError("This is a pretrained encoder with no task. Give it to `dialoguebert finetune --encoder`.")
        return self.head

    def predict(self, dialogues: Dialogues) -> list[Record]:
        """Copies of the dialogues, with this model's labels filled in."""
        return filled_in(self.kind.predict, dialogues)

    def suggester(self, replies: Iterable[str], count: int = 5) -> Callable[[Dialogues], list[Record]]:
        """Encodes a bank of replies once. The result gives dialogues their best few, as `candidates` with `scores`."""
        return partial(filled_in, Suggester(self.kind, replies, count))

    def evaluate(self, dialogues: Dialogues | pa.Table, redact: Redact | None = None) -> Evaluation:
        """Scores on labelled dialogues, beside the baselines, with the errors behind them."""
        gold = self.kind.questions(as_table(dialogues))
        predicted = self.kind.predict(gold) if len(gold) else gold
        if not (evaluation := evaluate_predictions(self.kind, gold, predicted, self.folder, redact)):
            raise UserError(f"These dialogues have no `{self.info.kind}` labels to score against.")
        return evaluation

    def embed(self, dialogues: Dialogues | pa.Table) -> NDArray[np.float32]:
        """One vector of unit length for each dialogue, in rows. The whole dialogue counts, however long it is."""
        table = as_table(dialogues)
        return embed(self.encoder, table) if len(table) else np.empty((0, self.encoder.width), np.float32)


def load_weights(folder: Path, tokenizer: DialogueTokenizer, device: str) -> tuple[DialogueEncoder, Kind | None]:
    info = read_info(folder)
    assert info
    encoder, head = DialogueEncoder.load(folder, tokenizer, info), None
    if info.kind:
        head = kind_named(info.kind, info.system)(encoder, info.max_tokens, info.head)
        head.load_state_dict(head.state_dict() | load_file(folder / ADDITIONS))
        peers = (load_weights(folder / MEMBERS / str(n), tokenizer, device)[1] for n in range(1, info.peers + 1))
        head.peers, head.votes = [peer for peer in peers if peer], info.votes
    (head or encoder).to(device).eval()
    tune_for_inference(encoder)
    return encoder, head


def as_table(dialogues: Dialogues | pa.Table) -> pa.Table:
    return dialogues if isinstance(dialogues, pa.Table) else from_records(as_records(dialogues))


def filled_in(fill: Callable[[pa.Table], pa.Table], dialogues: Dialogues) -> list[Record]:
    records = as_records(dialogues)
    predicted = to_records(fill(from_records(records))) if records else []
    return [with_own_keys(record, prediction) for record, prediction in zip(records, predicted, strict=True)]


def as_records(dialogues: Dialogues) -> list[Mapping[str, Any]]:
    if isinstance(dialogues, str | Mapping):
        raise UserError("Give a list of dialogues, also when there is only one.")
    return [{"turns": [{"text": each}]} if isinstance(each, str) else each for each in dialogues]


def with_own_keys(given: Mapping[str, Any], predicted: Record) -> Record:
    """Brings back what the caller keeps on a dialogue or a turn, and the format has no place for."""
    turns = [
        {key: value for key, value in theirs.items() if key not in TURN.names} | ours
        for theirs, ours in zip(given["turns"], predicted["turns"], strict=True)
    ]
    return {**given, **predicted, "id": given.get("id", predicted["id"]), "turns": turns}
