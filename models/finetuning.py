"""Fine-tuning: any task kind, on the same loop as pretraining."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from torch import Tensor

from dialoguebert.data_contracts.dialogue import checked
from dialoguebert.models.encoder import DialogueEncoder
from dialoguebert.models.folders import ModelInfo
from dialoguebert.models.kinds.kind import Kind, Negatives, kind_named
from dialoguebert.models.packing import batches_by_tokens
from dialoguebert.models.shuffling import epoch_batch
from dialoguebert.models.tokenizer import DialogueTokenizer
from dialoguebert.models.training.jobs import FinetuneJob
from dialoguebert.models.training.program import Plan, Program, Work

TOKEN_BUDGET = 3_000_000
MOST_EPOCHS = 12
FEWEST_BATCHES = 8
"""In an epoch, so that a small set still gets enough steps."""
VALIDATIONS = 6
VALIDATION_TOKENS = 40_000


class Finetuning(Program):
    module: Kind

    def __init__(self, job: FinetuneJob) -> None:
        self.job, settings = job, job.settings
        train, self.dev = (checked(pq.read_table(path), path) for path in (job.train, job.dev))
        kind = kind_named(settings.kind)
        head = kind.settings_for(train)
        encoder = DialogueEncoder.create(job.encoder, DialogueTokenizer(job.tokenizer), job.start)
        self.module = kind(encoder, settings.max_tokens, head)
        pool = pq.read_table(job.negatives)["text"].combine_chunks() if job.negatives else None
        self.examples = self.module.examples(train, Negatives(pool, settings.negatives) if pool else None)

        count, tokens = len(self.examples.tokens), int(self.examples.tokens.sum())
        usual = max(1, min(round(kind.batch_tokens * count / tokens), count // FEWEST_BATCHES))
        self.batch_size = min(settings.batch_size or usual, count)
        epochs = settings.epochs or min(max(TOKEN_BUDGET / tokens, 1), MOST_EPOCHS)
        steps = settings.steps or math.ceil(epochs * count / self.batch_size)
        rate = settings.learning_rate or 1.5e-4 * (384 / encoder.width) ** 2
        validate_every = math.ceil(steps / VALIDATIONS)
        self.plan = Plan(settings, steps, rate, job.seed, validate_every, keep_best=settings.keep_best, head_rate=5)

    def batch(self, number: int) -> Work:
        which = epoch_batch(number, self.batch_size, len(self.examples.tokens), self.job.seed)
        return self.examples.batch(which, np.random.default_rng([self.job.seed, number]))

    def validation_batches(self) -> list[Work]:
        """A fixed sample of dev, to choose the best step by."""
        if not self.plan.keep_best:
            return []
        examples, rng = self.module.examples(self.dev, None), np.random.default_rng(0)
        order = rng.permutation(len(examples.tokens))
        groups = batches_by_tokens(examples.tokens[order], 4096)[: VALIDATION_TOKENS // 4096]
        return [examples.batch(order[group], rng) for group in groups]

    def finish(self, weights: Mapping[str, Tensor], folder: Path) -> dict[str, Any]:
        kind = self.module.eval()
        kind.load_state_dict(weights)
        dev = kind.questions(self.dev)
        scores = kind.score(dev, kind.calibrate(dev, kind.predict(dev))) if len(dev) else {}
        info = ModelInfo(
            pooling=kind.encoder.info.pooling,
            max_tokens=kind.packer.max_tokens,
            causal=True,
            kind=self.job.settings.kind,
            head=kind.settings,
        )
        kind.encoder.save(folder, weights, info)
        return {"examples": len(self.examples.tokens), "batch_size": self.batch_size, "dev": scores}
