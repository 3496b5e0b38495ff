"""Fine-tuning: any task kind, on the same loop as pretraining."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
import torch
from torch import Tensor

from dialoguebert.data_contracts.dialogue import checked
from dialoguebert.models.encoder import DialogueEncoder
from dialoguebert.models.folders import ModelInfo
from dialoguebert.models.hardware import require_room, tune_for_inference
from dialoguebert.models.kinds.kind import Kind, kind_named
from dialoguebert.models.kinds.negatives import Negatives
from dialoguebert.models.packing import batches_by_tokens
from dialoguebert.models.saving import save_calibrated
from dialoguebert.models.shuffling import epoch_batch
from dialoguebert.models.tokenizer import DialogueTokenizer
from dialoguebert.models.training.jobs import FinetuneJob
from dialoguebert.models.training.program import Plan, Program, Work

FEWEST_BATCHES = 8
"""In an epoch, so that a small set still gets enough steps."""
VALIDATIONS = (3, 10)
VALIDATION_SHARE = 0.2
"""Tokens validated for each one trained on, which costs three times as much."""
VALIDATION_TOKENS, VALIDATION_BATCH = 25_000, 4096
USUAL_TOKENS, USUAL_WIDTH, USUAL_RATE = 150_000, 384, 1.5e-4
"""About 10,000 turns and MiniLM, which the defaults scale from."""


def default_epochs(kind: type[Kind], tokens: int, width: int, *, pretrained: bool) -> float:
    """Four times the data gets twice the work. A narrow encoder, or one that knows nothing yet, needs more passes."""
    slowness = max(1, USUAL_WIDTH / width) * (1 if pretrained else 2)
    return min(12, max(1, kind.usual_epochs * math.sqrt(USUAL_TOKENS / tokens) * slowness))


class Finetuning(Program):
    module: Kind

    def __init__(self, job: FinetuneJob) -> None:
        self.job, settings = job, job.settings
        self.train, self.dev = (checked(pq.read_table(path), path) for path in (job.train, job.dev))
        kind = kind_named(settings.kind, settings.system)
        if settings.ensemble == "weights":  # a mean of weights makes sense only from a shared start
            torch.manual_seed(0)
        head = kind.settings_for(self.train, settings)
        pooling = job.encoder.pooling or ("mean" if job.start else None)
        encoder = DialogueEncoder.create(
            job.encoder.model_copy(update={"pooling": pooling}), DialogueTokenizer(job.tokenizer), job.start
        )
        self.module = kind(encoder, settings.max_tokens or kind.window_tokens, head)
        self.module.to("cuda" if torch.cuda.is_available() else "cpu")
        self.module.eval().prime(self.train, settings)
        if job.start:
            encoder.backbone.get_input_embeddings().requires_grad_(False)
        pool = pq.read_table(job.negatives) if job.negatives else None
        negatives = Negatives(pool, settings.negatives, settings.hard_negatives) if pool else None
        self.examples = self.module.examples(self.train, negatives)

        count, tokens = len(self.examples.tokens), int(self.examples.tokens.sum())
        usual = max(1, min(round(kind.batch_tokens * count / tokens), count // FEWEST_BATCHES))
        self.batch_size = min(settings.batch_size or usual, count)
        require_room(encoder.activations(self.batch_size * tokens / count), settings.precision, "Lower `batch_size`.")
        epochs = settings.epochs or default_epochs(kind, tokens, encoder.width, pretrained=bool(job.start))
        steps = settings.steps or math.ceil(epochs * count / self.batch_size)
        self.dev_batches = self.sample_of_dev() if settings.keep_best else []
        checked_tokens = sum(batch.token_count for batch in self.dev_batches)
        affordable = VALIDATION_SHARE * steps * self.batch_size * tokens / count / max(1, checked_tokens)
        self.plan = Plan(
            settings,
            steps,
            settings.learning_rate or kind.learning_rate or USUAL_RATE * (USUAL_WIDTH / encoder.width) ** 2,
            job.seed,
            validate_every=math.ceil(steps / np.clip(int(affordable), *VALIDATIONS)),
            keep_best=settings.keep_best,
            patience=settings.patience,
            seconds=settings.minutes and 60 * settings.minutes,
            head_rate=kind.head_rate,
        )

    def batch(self, number: int) -> Work:
        which = epoch_batch(number, self.batch_size, len(self.examples.tokens), self.job.seed)
        return self.examples.batch(which, np.random.default_rng([self.job.seed, number]))

    def validation_batches(self) -> list[Work]:
        return self.dev_batches

    def sample_of_dev(self) -> list[Work]:
        """To choose the best step by."""
        examples, rng = self.module.examples(self.dev, None), np.random.default_rng(0)
        order = rng.permutation(len(examples.tokens))
        groups = batches_by_tokens(examples.tokens[order], VALIDATION_BATCH)[: VALIDATION_TOKENS // VALIDATION_BATCH]
        return [examples.batch(order[group], rng) for group in groups]

    def finish(self, weights: Mapping[str, Tensor], folder: Path) -> dict[str, Any]:
        kind = self.module.eval()
        kind.load_state_dict(weights)
        tune_for_inference(kind.encoder)
        kind.save_baselines(self.train, folder)
        settings = self.job.settings
        info = ModelInfo(
            pooling=kind.encoder.info.pooling,
            max_tokens=kind.packer.max_tokens,
            causal=kind.causal,
            kind=settings.kind,
            system=settings.system,
        )
        scores = save_calibrated(kind, weights, info, self.dev, folder)
        chosen = {"batch_size": self.batch_size, "learning_rate": self.plan.learning_rate}
        return {"examples": len(self.examples.tokens), **chosen, **kind.notes(self.train), **scores}
