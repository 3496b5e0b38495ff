"""Which stage feeds which.

logs ─ anonymize ─ shard ─ tokenizer ─ encode ─ pretrain ─┬─ [negatives] ─ finetune ─ evaluate ─ promote ─┬─ report
labelled files ─ anonymize ───────────────────────────────┘              (once for each task)             ┘
"""

from collections.abc import Collection
from typing import NamedTuple

from dialoguebert.data_contracts.config import Config
from dialoguebert.models.kinds import KINDS
from dialoguebert.tasks.runner import Output, Runner
from dialoguebert.tasks.stages.anonymize import anonymize
from dialoguebert.tasks.stages.encode import encode
from dialoguebert.tasks.stages.evaluate import evaluate
from dialoguebert.tasks.stages.finetune import finetune
from dialoguebert.tasks.stages.incremental import incremental
from dialoguebert.tasks.stages.negatives import negatives
from dialoguebert.tasks.stages.pretrain import pretrain
from dialoguebert.tasks.stages.promote import promote
from dialoguebert.tasks.stages.report import report
from dialoguebert.tasks.stages.shard import shard
from dialoguebert.tasks.stages.tokenizer import tokenizer
from dialoguebert.tasks.workdir import opened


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


def run_stages(run: Runner, config: Config) -> None:
    data = prepare(run, config)
    pretraining = incremental if config.pretrain.incremental else pretrain
    encoder = run("pretrain", pretraining, config, *data) if config.pretrains else None
    for task in config.tasks:
        with run.carrying_on():
            run_task(run, config, task, data, encoder)
    run("report", report, config, tuple(run.outcomes))
    if run.failures:
        raise run.failures[0]


def run_task(run: Runner, config: Config, task: str, data: Prepared, encoder: Output | None) -> None:
    ranks = KINDS[config.tasks[task].kind].uses_negatives
    pool = run(f"negatives:{task}", negatives, task, data.anonymized) if ranks else None
    model = run(f"finetune:{task}", finetune, config, task, data.anonymized, data.tokenizer, encoder, pool)
    run(f"evaluate:{task}", evaluate, task, data.anonymized, model)
    run(f"promote:{task}", promote, config, task, data.anonymized, model)


def plan(config: Config, selected: Collection[str] | None = None, force: bool = False) -> Runner:
    """What a run would do. It needs no Prefect, and changes nothing."""
    with opened(config, Runner, selected, force, dry_run=True) as run:
        run_stages(run, config)
    return run
