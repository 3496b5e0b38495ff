"""What the pretraining benchmarks share: an encoded corpus, and jobs on it. They need neither Prefect nor Polars."""

import json
from collections import Counter
from pathlib import Path
from tempfile import mkdtemp

from dialoguebert.data_contracts.config import EncoderConfig, PretrainConfig
from dialoguebert.data_contracts.dialogue import from_records
from dialoguebert.models.bpe import train_bpe
from dialoguebert.models.corpus import write_encoded
from dialoguebert.models.folders import locate_checkpoint
from dialoguebert.models.tokenizer import DialogueTokenizer, adopt_tokenizer
from dialoguebert.models.training.jobs import PretrainJob
from dialoguebert.models.training.launch import launch
from dialoguebert.models.training.placement import placement_for

SHARD = "shard.arrow"


def read_dialogues(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def encode_corpus(dialogues: list[dict], folder: Path, vocabulary: int | str) -> Path:
    """Leaves one shard in the folder, and its tokenizer: a BPE of that size, or that hub model's."""
    if isinstance(vocabulary, str):
        adopt_tokenizer(locate_checkpoint(vocabulary), folder)
    else:
        words = Counter(word for dialogue in dialogues for turn in dialogue["turns"] for word in turn["text"].split())
        train_bpe(words, vocabulary, [], folder)
    write_encoded(DialogueTokenizer(folder).tokenize(from_records(dialogues)).to_arrow(), folder / SHARD)
    return folder


def job_on(corpus: Path, size: str, **settings: object) -> PretrainJob:
    return PretrainJob(
        seed=0,
        encoder=EncoderConfig(size=size),
        tokenizer=corpus,
        start=None,
        scratch=Path(mkdtemp(dir=corpus)),
        out=Path(mkdtemp(dir=corpus)),
        settings=PretrainConfig(**settings),
        shards=[corpus / SHARD],
        skipped=None,
    )


def run(job: PretrainJob) -> dict:
    """In DeepSpeed ranks, as the `pretrain` stage does."""
    return launch(job, placement_for(job.settings), lambda event: None)
