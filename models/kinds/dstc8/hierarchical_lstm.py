"""Subtask 3: one BiLSTM reads the words of each turn, and another reads the turns. The encoder takes no part."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn
from torch.nn import functional as F  # noqa: N812
from torch.nn.utils.rnn import pack_sequence

from dialoguebert.data_contracts.config import FinetuneConfig
from dialoguebert.data_contracts.ragged import Ints, offsets_of, ranges
from dialoguebert.models.encoder import DialogueEncoder
from dialoguebert.models.kinds.dstc8.words import ALPHABET, Words, fixed_vectors, hashes, spellings
from dialoguebert.models.kinds.kind import Examples
from dialoguebert.models.kinds.negatives import Negatives
from dialoguebert.models.kinds.outcome import Outcome
from dialoguebert.models.metrics import NOTHING
from dialoguebert.models.tensors import on_device, rows
from dialoguebert.models.tokenized import Tokenized
from dialoguebert.models.training.program import Term, classification_term

LEARNED, CHARACTER, FILTERS, WINDOWS = 100, 32, 50, (3, 4, 5)
HIDDEN, CLASSIFIER, DROPOUT = 200, 256, 0.2


@dataclass(frozen=True)
class Reading:
    known: Ints  # [distinct words], the row of each one's vector, or 0
    spellings: Ints
    words: Ints  # into the distinct words
    turn_lengths: Ints
    dialogue_lengths: Ints
    classes: Ints

    @property
    def token_count(self) -> int:
        return len(self.words)

    @property
    def dialogue_count(self) -> int:
        return len(self.dialogue_lengths)


class HierarchicalLstm(Outcome):
    head_rate = 1.0
    learning_rate = 1e-3
    usual_epochs = 10

    def __init__(self, encoder: DialogueEncoder, max_tokens: int, settings: dict[str, Any]) -> None:
        super().__init__(encoder, max_tokens, settings)
        self.requires_grad_(False)
        count, size = settings["vectors"]
        self.vocabulary = nn.Buffer(torch.zeros(count, dtype=torch.int64))
        self.words = nn.Embedding(count + 1, size, padding_idx=0).requires_grad_(not settings["fixed"])
        self.characters = nn.Embedding(ALPHABET, CHARACTER, padding_idx=0)
        self.filters = nn.ModuleList(nn.Conv1d(CHARACTER, FILTERS, window) for window in WINDOWS)
        self.within = nn.LSTM(size + FILTERS * len(WINDOWS), HIDDEN, bidirectional=True)
        self.across = nn.LSTM(4 * HIDDEN, HIDDEN, bidirectional=settings["look_ahead"])
        self.dropout = nn.Dropout(DROPOUT)
        hidden = nn.Linear(HIDDEN * (1 + settings["look_ahead"]), CLASSIFIER)
        self.classifier = nn.Sequential(hidden, nn.ReLU(), self.dropout, nn.Linear(CLASSIFIER, self.class_count))

    @classmethod
    def settings_for(cls, train: pa.Table, config: FinetuneConfig) -> dict[str, Any]:
        words, files = Words.of(train).distinct, config.word_vectors
        shape = fixed_vectors(files, words)[1].shape if files else (len(words), LEARNED)
        return super().settings_for(train, config) | {"vectors": list(shape), "fixed": bool(files)}

    @torch.no_grad()
    def prime(self, train: pa.Table, config: FinetuneConfig) -> None:
        words = Words.of(train).distinct
        if config.word_vectors:
            keys, vectors = fixed_vectors(config.word_vectors, words)
            self.words.weight[1:] = torch.from_numpy(vectors)
        else:
            keys = np.sort(hashes(words))
            self.words.weight.mul_(0.1)
        self.vocabulary.copy_(torch.from_numpy(keys))

    def reader(self, dialogues: pa.Table, classes: Ints) -> tuple[Ints, Callable[[Ints], Reading]]:
        """Each dialogue's count of words, and a function that batches some of them."""
        text, vocabulary = Words.of(dialogues), self.vocabulary.cpu().numpy()
        keys, spelt = hashes(text.distinct), spellings(text.distinct)
        known = np.where(np.isin(keys, vocabulary), 1 + np.searchsorted(vocabulary, keys), 0)

        def read(which: Ints) -> Reading:
            counts = np.diff(text.dialogue_offsets)[which]
            turns = ranges(text.dialogue_offsets[which], counts)
            lengths = text.turn_offsets[turns + 1] - text.turn_offsets[turns]
            distinct, words = np.unique(text.words[ranges(text.turn_offsets[turns], lengths)], return_inverse=True)
            return Reading(known[distinct], spelt[distinct], words, lengths, counts, classes[turns])

        return np.diff(text.turn_offsets[text.dialogue_offsets]), read

    def examples(self, dialogues: pa.Table, negatives: Negatives | None) -> Examples:
        sizes, read = self.reader(dialogues, self.true_classes(dialogues))
        return Examples(sizes, lambda which, _: read(which))

    def turn_logits(self, reading: Reading) -> Tensor:
        like = self.words.weight
        with torch.autocast(like.device.type, enabled=False):
            spelt = self.characters(on_device(reading.spellings, like)).mT
            features = [
                self.words(on_device(reading.known, like)),
                *(each(spelt).relu().amax(2) for each in self.filters),
            ]
            words = self.dropout(rows(torch.cat(features, dim=1), reading.words))
            states, last = recurrent(self.within, words, reading.turn_lengths)
            pooled = F.embedding_bag(
                torch.arange(len(states), device=like.device),
                states,
                on_device(offsets_of(reading.turn_lengths)[:-1], like),
                mode="max",
            )
            turns, _ = recurrent(self.across, self.dropout(torch.cat([pooled, last], dim=1)), reading.dialogue_lengths)
            logits: Tensor = self.classifier(self.dropout(turns))
        return logits

    def forward(self, batch: Reading) -> dict[str, Term]:  # type: ignore[override]
        labelled = np.flatnonzero(batch.classes != NOTHING)
        logits = rows(self.turn_logits(batch), labelled)
        return {self.field: classification_term(logits, batch.classes[labelled], self.class_weights)}

    def own_logits(self, dialogues: pa.Table, text: Tokenized) -> Tensor:
        sizes, read = self.reader(dialogues, np.full(len(text.roles), NOTHING))
        return torch.cat([self.turn_logits(read(which)) for which in self.encoder.inference_batches(sizes)]).cpu()


def recurrent(lstm: nn.LSTM, inputs: Tensor, lengths: Ints) -> tuple[Tensor, Tensor]:
    """The states of sequences that lie end to end, and each one's last state in each direction."""
    order = pack_sequence(torch.arange(len(inputs), device=inputs.device).split(lengths.tolist()), enforce_sorted=False)
    states, (last, _) = lstm(order._replace(data=inputs[order.data]))
    return states.data[order.data.argsort()], last.transpose(0, 1).flatten(1)
