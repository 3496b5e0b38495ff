"""The whole pipeline.

logs ─ anonymize ─ shard ─ tokenizer ─ encode ─ pretrain ─┬─ [negatives] ─ finetune ─ evaluate
labelled files ─ anonymize ───────────────────────────────┘        (once for each task)
"""

from pathlib import Path
from typing import Any

from prefect import flow

from dialoguebert.data_contracts.config_file import load_config
from dialoguebert.flows.preparation import prepare
from dialoguebert.models.kinds import KINDS
from dialoguebert.tasks.caching.store import Store
from dialoguebert.tasks.checks import check_config, select_stages
from dialoguebert.tasks.runner import Runner
from dialoguebert.tasks.stages.evaluate import evaluate
from dialoguebert.tasks.stages.finetune import finetune
from dialoguebert.tasks.stages.negatives import negatives
from dialoguebert.tasks.stages.pretrain import pretrain


@flow(name="dialoguebert", persist_result=False)
def pipeline(
    config_path: str | Path = "pipeline.yaml",
    overrides: tuple[str, ...] = (),
    only: str = "",
    start: str = "",
    force: bool = False,
    dry_run: bool = False,
) -> dict[str, Any]:
    """Brings the models up to date with the logs and labels, running only the stages whose inputs changed.

    Args:
        config_path: The config file.
        overrides: Settings that replace the file's, such as `pretrain.steps=100`.
        only: Run just this stage, such as `pretrain` or `finetune:intent`.
        start: Run just this stage and those after it.
        force: Run the chosen stages even if they are up to date.
        dry_run: Only say what would run, and why.
    """
    config = load_config(Path(config_path), overrides)
    check_config(config)
    run = Runner(Store(config.workdir), select_stages(config, only, start), force, dry_run)

    data = prepare(run, config)
    encoder = run("pretrain", pretrain, config, *data) if config.pretrains else None
    for task, settings in config.tasks.items():
        pool = (
            run(f"negatives:{task}", negatives, task, data.anonymized) if KINDS[settings.kind].uses_negatives else None
        )
        model = run(f"finetune:{task}", finetune, config, task, data.anonymized, data.tokenizer, encoder, pool)
        run(f"evaluate:{task}", evaluate, task, data.anonymized, model)
    return run.summary()
