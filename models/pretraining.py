"""Pretraining as a program for the loop: which dialogues each step gets, for how long, and at what rate."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dialoguebert.data_contracts.errors import UserError
from dialoguebert.data_contracts.ragged import Ints
from dialoguebert.models.corpus import Corpus
from dialoguebert.models.encoder import DialogueEncoder
from dialoguebert.models.folders import ModelInfo
from dialoguebert.models.hardware import require_room
from dialoguebert.models.objectives.draft import Batch, Share
from dialoguebert.models.pretrainer import Pretrainer
from dialoguebert.models.shuffling import epoch_batch, shuffled
from dialoguebert.models.tokenized import Tokenized
from dialoguebert.models.tokenizer import DialogueTokenizer
from dialoguebert.models.training.jobs import PretrainJob
from dialoguebert.models.training.program import Plan, Program, Work
from dialoguebert.models.training.ranks import rank, rank_count

VALIDATIONS = 8
MOST_STEPS_UNVALIDATED = 2000
COUNTED_TOKENS = 10_000_000
COSTED_DIALOGUES = 2000
RATES = {"adamw": 0.25, "lamb": 1.5, "muon": 1.0}
"""Default learning rates from scratch, times the encoder's width."""
WARM_START_SLOWDOWN = 3
GPU_LOADER_WORKERS = 2


class Pretraining(Program):
    module: Pretrainer

    def __init__(self, job: PretrainJob) -> None:
        self.job, settings, on_gpu = job, job.settings, torch.cuda.is_available()
        self.corpus = Corpus(job.shards, np.load(job.skipped) if job.skipped else np.empty(0, np.int64))
        if not len(self.corpus):
            raise UserError("Every dialogue of the corpus is a dev or test dialogue, so none is left to pretrain on.")
        held_out = min(settings.validation, len(self.corpus) // 20)
        self.held_out = held_out if held_out >= rank_count() else 0
        self.batch_size = settings.batch_size // settings.accumulation

        encoder = DialogueEncoder.create(job.encoder, DialogueTokenizer(job.tokenizer), job.start)
        counts = self.token_counts(encoder.backbone.config.vocab_size)
        reference = job.compute_of and Pretrainer(encoder, job.compute_of, job.encoder.max_tokens, counts)
        self.module = Pretrainer(encoder, settings, job.encoder.max_tokens, counts)
        if job.start:
            self.module.vocabulary.continue_from(job.start)
        if on_gpu and settings.zero_stage < 3 if settings.compile is None else settings.compile:
            encoder.compile_layers(block_sparse=on_gpu and not job.encoder.dropout)

        on_this_machine = self.batch_size * int(os.environ.get("LOCAL_SIZE", 1)) / rank_count()
        tokens = on_this_machine * self.sample_batch(self.module).token_count / COSTED_DIALOGUES
        cure = "Lower `pretrain.batch_size`, or raise `pretrain.accumulation`."
        require_room(encoder.activations(tokens), settings.precision, cure)

        steps = settings.steps_over(len(self.corpus) - self.held_out)
        if reference:
            steps = max(1, round(steps * self.flops_per_dialogue(reference) / self.flops_per_dialogue(self.module)))
        optimizer = settings.chosen_optimizer(warm_start=job.start is not None)
        slowdown = WARM_START_SLOWDOWN if job.start else 1
        workers = GPU_LOADER_WORKERS * on_gpu if settings.loader_workers is None else settings.loader_workers
        self.plan = Plan(
            settings,
            steps,
            settings.learning_rate or RATES[optimizer] / encoder.width / slowdown,
            job.seed,
            validate_every=min(max(200, steps // VALIDATIONS), MOST_STEPS_UNVALIDATED),
            head_rate=slowdown,
            optimizer=optimizer,
            accumulation=settings.accumulation,
            zero_stage=settings.zero_stage,
            loader_workers=workers,
        )

    def take(self, indexes: Ints) -> Tokenized:
        """From a fixed random order of the corpus, whose first dialogues are for validation."""
        return self.corpus.take(shuffled(indexes, len(self.corpus), key=-1))

    def token_counts(self, vocabulary: int) -> Ints:
        """In the whole of a small corpus, and in a sample of a large one."""
        counts = np.zeros(vocabulary, np.int64)
        for first in range(0, len(self.corpus), 1000):
            sample = self.take(np.arange(first, min(first + 1000, len(self.corpus))))
            counts += np.bincount(sample.tokens, minlength=vocabulary)
            if counts.sum() >= COUNTED_TOKENS:
                break
        return counts

    def sample_batch(self, module: Pretrainer) -> Batch:
        rows = np.arange(COSTED_DIALOGUES)
        dialogues = self.take(np.append(rows, 0) % len(self.corpus))
        return module.corrupt(Share(dialogues, rows, len(rows), (0,)))

    def flops_per_dialogue(self, module: Pretrainer) -> float:
        return module.training_flops(self.sample_batch(module)) / COSTED_DIALOGUES

    def share(self, indexes: Ints, *entropy: int) -> Share:
        rows = np.array_split(np.arange(len(indexes)), rank_count())[rank()]
        dialogues = self.take(indexes.take(np.append(rows, rows[-1] + 1), mode="wrap"))
        return Share(dialogues, rows, len(indexes), entropy)

    def batch(self, number: int) -> Batch:
        indexes = epoch_batch(number, self.batch_size, len(self.corpus) - self.held_out, self.job.seed)
        return self.module.corrupt(self.share(self.held_out + indexes, self.job.seed, number, 1))

    def validation_batches(self) -> list[Work]:
        groups = np.array_split(np.arange(self.held_out), max(1, self.held_out // self.batch_size))
        return [self.module.corrupt(self.share(each, number)) for number, each in enumerate(groups) if len(each)]

    def finish(self, weights: Mapping[str, Tensor], folder: Path) -> dict[str, Any]:
        module = self.module
        info = ModelInfo(pooling=module.encoder.info.pooling, max_tokens=module.packer.max_tokens, causal=module.causal)
        module.encoder.save(folder, weights, info)
        flops = self.flops_per_dialogue(module) * self.plan.steps * self.job.settings.batch_size
        return {
            "corpus_dialogues": len(self.corpus),
            "validation_dialogues": self.held_out,
            "teraflops": round(flops / 1e12, 3),
        }
