"""Running means of each loss and accuracy, which stay on the device until they are read."""

from collections.abc import Mapping
from time import perf_counter
from typing import Any

import torch
from torch import Tensor

from dialoguebert.models.training.program import Term, Work
from dialoguebert.models.training.ranks import sum_over_ranks


class Meter:
    def __init__(self) -> None:
        self.sums: dict[str, Tensor] = {}  # loss and correct answers
        self.targets: dict[str, int] = {}
        self.tokens = self.dialogues = 0
        self.started = perf_counter()

    def add(self, work: Work, terms: Mapping[str, Term]) -> None:
        self.tokens += work.token_count
        self.dialogues += work.dialogue_count
        for name, term in terms.items():
            self.sums[name] = self.sums.get(name, 0) + torch.stack([term.loss.detach(), term.correct])
            self.targets[name] = self.targets.get(name, 0) + term.targets

    def read(self) -> dict[str, Any]:
        """Over all ranks, which must all call it."""
        sums = torch.stack(list(self.sums.values()))
        counts = torch.tensor([self.tokens, self.dialogues, *self.targets.values()], device=sums.device)
        tokens, dialogues, *targets = sum_over_ranks(counts).tolist()
        totals = list(zip(self.sums, sum_over_ranks(sums).tolist(), targets, strict=True))
        return {
            "loss": {name: loss / max(1, count) for name, (loss, _), count in totals},
            "accuracy": {name: 100 * correct / count for name, (_, correct), count in totals if count},
            "tokens": tokens,
            "dialogues": dialogues,
            "seconds": perf_counter() - self.started,
        }
