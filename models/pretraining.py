"""Pretraining: a weighted mix of objectives, on one pass of the encoder over each dialogue."""

import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dialoguebert.data_contracts.errors import UserError
from dialoguebert.data_contracts.ragged import Ints
from dialoguebert.models.corpus import Corpus
from dialoguebert.models.encoder import DialogueEncoder
from dialoguebert.models.folders import ModelInfo
from dialoguebert.models.objectives import OBJECTIVES
from dialoguebert.models.objectives.draft import Batch, Draft, Share
from dialoguebert.models.objectives.objective import Encoded, Objective, TokenObjective
from dialoguebert.models.objectives.vocabulary import VocabularyHead
from dialoguebert.models.packing import Packer
from dialoguebert.models.shuffling import epoch_batch, shuffled
from dialoguebert.models.tokenized import Tokenized
from dialoguebert.models.tokenizer import DialogueTokenizer
from dialoguebert.models.training.jobs import PretrainJob
from dialoguebert.models.training.program import Plan, Program, Term, Work
from dialoguebert.models.training.ranks import rank, rank_count

VALIDATION_DIALOGUES = 512
VALIDATIONS = 8
RATES = {"adamw": 0.25, "lamb": 1.5, "muon": 1.0}
"""Default learning rates from scratch, times the encoder's width."""
WARM_START_SLOWDOWN = 6


class Pretrainer(nn.Module):
    """The encoder with a head for each objective."""

    def __init__(self, encoder: DialogueEncoder, packer: Packer, weights: Mapping[str, float], sample: Tokenized):
        super().__init__()
        self.encoder, self.packer, self.weights = encoder, packer, weights
        self.objectives: list[Objective] = [
            pkgutil.resolve_name(location)(name, encoder.width, encoder.tokenizer)
            for name, location in OBJECTIVES.items()
            if weights.get(name)
        ]
        self.heads = nn.ModuleDict({objective.name: objective for objective in self.objectives})
        counts = np.bincount(sample.tokens, minlength=encoder.backbone.config.vocab_size)
        self.vocabulary = VocabularyHead(encoder.width, torch.from_numpy(counts))
        # DeepSpeed expects a gradient for every weight that can have one.
        self.pools = not all(isinstance(objective, TokenObjective) for objective in self.objectives)
        self.encoder.pooler.requires_grad_(self.pools)
        self.vocabulary.requires_grad_(any(isinstance(objective, TokenObjective) for objective in self.objectives))

    def corrupt(self, dialogues: Tokenized, rng: np.random.Generator) -> Batch:
        corruptions = [objective.name for objective in self.objectives if objective.corrupts]
        draft = Draft(dialogues, self.packer, rng, corruptions, any(each.needs_reply for each in self.objectives))
        for objective in self.objectives:
            objective.arrange(draft)
        batch = draft.pack()
        for objective in self.objectives:
            objective.mask(batch)
        return batch

    def forward(self, share: Share) -> dict[str, Term]:
        hidden = self.encoder(share.packed)
        pooled = self.encoder.pool(hidden, share.packed.sequence_offsets) if self.pools else hidden[:0]
        embeddings = self.encoder.backbone.get_input_embeddings()
        encoded = Encoded(share, hidden, pooled, lambda vectors: self.vocabulary(vectors, embeddings.weight))
        return {each.name: each(encoded)._replace(weight=self.weights[each.name]) for each in self.objectives}


class Pretraining(Program):
    module: Pretrainer

    def __init__(self, job: PretrainJob) -> None:
        self.job, settings = job, job.settings
        self.corpus = Corpus(job.shards, np.load(job.skipped) if job.skipped else np.empty(0, np.int64))
        if not len(self.corpus):
            raise UserError("Every dialogue of the corpus is a dev or test dialogue, so none is left to pretrain on.")
        held_out = min(VALIDATION_DIALOGUES, len(self.corpus) // 20)
        self.held_out = held_out if held_out >= rank_count() else 0

        encoder = DialogueEncoder.create(job.encoder, DialogueTokenizer(job.tokenizer), job.start)
        max_tokens = min(job.encoder.max_tokens, encoder.positions)
        packer = encoder.packer(max_tokens, max_tokens // 2 - 2)  # any two turns fit together
        sample = self.take(np.arange(self.held_out, min(len(self.corpus), self.held_out + 2000)))
        self.module = Pretrainer(encoder, packer, settings.objectives, sample)
        if job.start:
            self.module.vocabulary.continue_from(job.start)
        optimizer = settings.chosen_optimizer(warm_start=job.start is not None)
        self.batch_size = settings.batch_size // settings.accumulation
        self.plan = Plan(
            settings,
            settings.steps,
            settings.learning_rate or RATES[optimizer] / encoder.width / (WARM_START_SLOWDOWN if job.start else 1),
            job.seed,
            validate_every=max(100, settings.steps // VALIDATIONS),
            head_rate=WARM_START_SLOWDOWN if job.start else 1,
            optimizer=optimizer,
            accumulation=settings.accumulation,
            zero_stage=settings.zero_stage,
        )

    def take(self, indexes: Ints) -> Tokenized:
        """From a fixed random order of the corpus, whose first dialogues are for validation."""
        return self.corpus.take(shuffled(indexes, len(self.corpus), key=-1))

    def share(self, indexes: Ints, *entropy: int) -> Share:
        batch = self.module.corrupt(self.take(indexes), np.random.default_rng(entropy))
        return batch.share(rank(), rank_count())

    def batch(self, number: int) -> Share:
        indexes = epoch_batch(number, self.batch_size, len(self.corpus) - self.held_out, self.job.seed)
        return self.share(self.held_out + indexes, self.job.seed, number, 1)

    def validation_batches(self) -> list[Work]:
        groups = np.array_split(np.arange(self.held_out), max(1, self.held_out // self.batch_size))
        return [self.share(indexes, number) for number, indexes in enumerate(groups) if len(indexes)]

    def finish(self, weights: Mapping[str, Tensor], folder: Path) -> dict[str, Any]:
        encoder = self.module.encoder
        encoder.save(folder, weights, ModelInfo(pooling=encoder.info.pooling, max_tokens=self.module.packer.max_tokens))
        return {"corpus_dialogues": len(self.corpus), "validation_dialogues": self.held_out}
