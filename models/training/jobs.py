"""What a training process is told to do. Jobs are plain data: the process that writes one needs no torch."""

from pathlib import Path

from pydantic import BaseModel

from dialoguebert.data_contracts.config import EncoderConfig, PretrainConfig, TaskConfig

EVENT_MARK = b"event "
"""Starts each line that a rank reports, which a launcher mixes with its own."""


class Job(BaseModel, frozen=True):
    program: str
    """The `Program` class that takes this job."""
    seed: int
    encoder: EncoderConfig
    tokenizer: Path
    start: Path | None
    """The checkpoint to start from; without one, weights are random."""
    scratch: Path
    """For checkpoints and logs. A job that finds checkpoints here resumes."""
    out: Path


class PretrainJob(Job, frozen=True):
    program: str = "dialoguebert.models.pretraining:Pretraining"
    settings: PretrainConfig
    shards: list[Path]
    skipped: Path | None
    compute_of: PretrainConfig | None = None
    """Takes as many steps as cost what these settings would."""


class FinetuneJob(Job, frozen=True):
    program: str = "dialoguebert.models.finetuning:Finetuning"
    settings: TaskConfig
    train: Path
    dev: Path
    negatives: Path | None


JOBS: dict[str, type[Job]] = {job.__name__: job for job in (PretrainJob, FinetuneJob)}
