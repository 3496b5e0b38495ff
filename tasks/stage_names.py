"""The stages that a config has, and those that `--only` and `--from` choose."""

from typing import Literal, get_args

from dialoguebert.data_contracts.config import Config
from dialoguebert.data_contracts.errors import UserError, suggestion
from dialoguebert.models.kinds import KINDS

Step = Literal[
    "anonymize", "shard", "tokenizer", "encode", "pretrain", "negatives", "finetune", "evaluate", "promote", "report"
]
STEPS: tuple[Step, ...] = get_args(Step)


def stage_names(config: Config) -> list[str]:
    """In the order that they run."""
    names = ["anonymize", *["shard"] * bool(config.corpus), "tokenizer", *["encode"] * bool(config.corpus)]
    names += ["pretrain"] * config.pretrains
    for name, task in config.tasks.items():
        steps = ["negatives"] * KINDS[task.kind].uses_negatives + ["finetune", "evaluate", "promote"]
        names += [f"{step}:{name}" for step in steps]
    return [*names, "report"]


def select_stages(config: Config, only: str = "", start: str = "") -> list[str]:
    """`finetune` stands for that stage of every task, and `finetune:TASK` for one."""
    names = stage_names(config)
    if only and start:
        raise UserError("Give `--only` or `--from`, not both.")
    if not (wanted := only or start):
        return names
    step, _, task = wanted.partition(":")
    matches = [name for name in names if wanted in (name, name.partition(":")[0])]
    if not matches:
        raise UserError(f"This pipeline has no stage `{wanted}`. {suggestion(wanted, names)}")
    if only:
        return matches
    later = [name for name in names if STEPS.index(name.partition(":")[0]) >= STEPS.index(step)]
    return [name for name in later if not task or name.partition(":")[2] in (task, "")]
