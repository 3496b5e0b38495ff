"""The data stages, with which both flows begin."""

from typing import NamedTuple

from dialoguebert.data_contracts.config import Config
from dialoguebert.tasks.runner import Output, Runner
from dialoguebert.tasks.stages.anonymize import anonymize
from dialoguebert.tasks.stages.encode import encode
from dialoguebert.tasks.stages.shard import shard
from dialoguebert.tasks.stages.tokenizer import tokenizer


class Prepared(NamedTuple):
    anonymized: Output
    shards: Output | None
    tokenizer: Output
    encoded: Output | None


def prepare(run: Runner, config: Config) -> Prepared:
    anonymized = run("anonymize", anonymize, config)
    shards = run("shard", shard, config, anonymized) if config.corpus else None
    vocabulary = run("tokenizer", tokenizer, config, shards, anonymized)
    encoded = run("encode", encode, shards, vocabulary) if shards else None
    return Prepared(anonymized, shards, vocabulary, encoded)
