"""What the training loop asks of the thing it trains."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F  # noqa: N812

from dialoguebert.data_contracts.config import TrainingConfig
from dialoguebert.data_contracts.ragged import Floats, Ints
from dialoguebert.models.tensors import on_device
from dialoguebert.models.training.ranks import rank_count, sum_over_ranks


class Term(NamedTuple):
    """One loss, on one rank's share of a batch."""

    loss: Tensor
    """The sum over its targets."""
    correct: Tensor
    targets: int
    weight: float = 1.0


def classification_term(logits: Tensor, targets: Ints, class_weights: Floats | None = None) -> Term:
    """With no targets the loss is zero but still reaches the head: ZeRO needs every head used in every step."""
    labels = on_device(targets, logits)
    weights = None if class_weights is None else on_device(class_weights, logits).float()
    loss = F.cross_entropy(logits.float(), labels, weights, reduction="sum")
    correct = (logits.detach().max(dim=1).indices == labels).sum() if len(targets) else labels.sum()
    return Term(loss, correct, len(targets))


def mean_loss(terms: Collection[Term]) -> Tensor:
    """The weighted sum of each term's mean over the whole batch, once DeepSpeed has averaged it over the ranks."""
    losses = torch.stack([term.weight * term.loss for term in terms])
    targets = sum_over_ranks(on_device(np.array([term.targets for term in terms]), losses))
    return rank_count() * (losses / targets.clamp(min=1)).sum()


class Work(Protocol):
    """One rank's share of a batch."""

    @property
    def token_count(self) -> int: ...

    @property
    def dialogue_count(self) -> int: ...


@dataclass(frozen=True)
class Plan:
    settings: TrainingConfig
    steps: int
    learning_rate: float
    seed: int
    validate_every: int
    keep_best: bool = False
    """Whether to end with the weights that did best in validation, rather than the last."""
    patience: int = 0
    """Winds down early after so many validations with no gain; 0 never does."""
    seconds: float | None = None
    """Winds down in time to end within this. Each rank would read its own clock, so it is for one rank only."""
    head_rate: float = 1.0
    """How much faster than the backbone the other weights learn."""
    optimizer: str = "adamw"
    accumulation: int = 1
    """Batches in one step."""
    zero_stage: int = 0
    loader_workers: int = 0


class Program(ABC):
    """A module to train, and its batches. Batches depend on their number alone, so resuming needs only the step."""

    module: nn.Module
    """Maps a batch to `{name: Term}`."""
    plan: Plan

    @abstractmethod
    def batch(self, number: int) -> Work: ...

    @abstractmethod
    def validation_batches(self) -> list[Work]: ...

    @abstractmethod
    def finish(self, weights: Mapping[str, Tensor], folder: Path) -> dict[str, Any]:
        """Saves the final weights, on the first rank, and returns what is worth reporting."""
