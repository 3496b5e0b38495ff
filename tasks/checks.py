"""What can be found wrong with a config before any work starts."""

from dialoguebert.data_contracts.config import Config, TaskConfig
from dialoguebert.data_contracts.config_file import SPLITS
from dialoguebert.data_contracts.errors import UserError, suggestion
from dialoguebert.models.folders import locate_checkpoint
from dialoguebert.models.kinds import KINDS
from dialoguebert.models.objectives import OBJECTIVES
from dialoguebert.models.training.placement import cluster_for
from dialoguebert.tasks.anonymizing.anonymizer import Anonymizer
from dialoguebert.tasks.reading.reader import readable_sources


def check_config(config: Config) -> None:
    if not config.corpus and not config.tasks:
        raise UserError("There is nothing to do: set `corpus`, `tasks` or both.")
    for objective in config.pretrain.objectives:
        if objective not in OBJECTIVES:
            raise UserError(
                f"pretrain.objectives: there is no objective `{objective}`. {suggestion(objective, OBJECTIVES)}"
            )
    cluster_for(config.pretrain)
    for name, task in config.tasks.items():
        check_task(name, task.kind)
        check_side_files(task)
    if config.workdir.exists() and not config.workdir.is_dir():
        raise UserError(f"`workdir` must be a folder, and {config.workdir} is a file.")
    Anonymizer(config.anonymize)
    labelled = [location for task in config.tasks.values() for split in SPLITS for location in getattr(task, split)]
    readable_sources([*config.corpus, *labelled], avoid=config.workdir)
    if config.encoder.source:
        locate_checkpoint(config.encoder.source)


def check_task(name: str, kind: str) -> None:
    if kind not in KINDS:
        raise UserError(f"Task `{name}`: there is no task kind `{kind}`. {suggestion(kind, KINDS)}")


def check_side_files(task: TaskConfig) -> None:
    for path in task.side_files:
        if not path.is_file():
            raise UserError(f"There is no file {path} to take paraphrases or word vectors from.")


def stage_names(config: Config) -> list[str]:
    """In the order that they run."""
    names = ["anonymize", *["shard"] * bool(config.corpus), "tokenizer", *["encode"] * bool(config.corpus)]
    names += ["pretrain"] * config.pretrains
    for name, task in config.tasks.items():
        names += [f"negatives:{name}"] * KINDS[task.kind].uses_negatives + [f"finetune:{name}", f"evaluate:{name}"]
    return names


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
    steps = ["anonymize", "shard", "tokenizer", "encode", "pretrain", "negatives", "finetune", "evaluate"]
    later = steps[steps.index(step) :]
    return [name for name in names if name.partition(":")[0] in later and task in ("", name.partition(":")[2])]
