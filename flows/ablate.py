"""What pretraining is worth, and which objectives earn it.

the data stages ─┬─ pretrain one row ─ fine-tune and score it, for each task and seed ─┬─ the table
                 └─ … each other row, at the same compute ─────────────────────────────┘
"""

from pathlib import Path
from typing import Any

from prefect import flow

from dialoguebert.data_contracts.config import Config
from dialoguebert.data_contracts.config_file import load_config
from dialoguebert.flows.forms import ConfigPath, DryRun, Overrides
from dialoguebert.flows.wiring import prepare
from dialoguebert.models.kinds import KINDS
from dialoguebert.tasks.ablation import check_ablation, results, row_encoder_name, trial_name, variant
from dialoguebert.tasks.checks import check_config
from dialoguebert.tasks.prefect_runner import PrefectRunner
from dialoguebert.tasks.prefect_ui import show_table
from dialoguebert.tasks.runner import Runner
from dialoguebert.tasks.stages.ablate import row_encoder, trial
from dialoguebert.tasks.stages.negatives import negatives
from dialoguebert.tasks.workdir import opened


@flow(name="dialoguebert-ablate", persist_result=False)
def ablate(
    config_path: ConfigPath = "pipeline.yaml", overrides: Overrides = (), dry_run: DryRun = False
) -> dict[str, Any]:
    """Pretrains with each choice of objectives at equal compute, and scores each on the tasks' dev data."""
    config = load_config(Path(config_path), overrides)
    check_config(config)
    check_ablation(config)
    with opened(config, PrefectRunner, dry_run=dry_run) as run:
        run_rows(run, config)
    table = results(config, run.counts())
    show_table(table, "ablation", "Scores on dev, by what was pretrained")
    return {"stages": run.stages(), "table": table}


def run_rows(run: Runner, config: Config) -> None:
    data = prepare(run, config)
    ranked = [task for task, settings in config.tasks.items() if KINDS[settings.kind].uses_negatives]
    pools = {task: run(f"negatives:{task}", negatives, task, data.anonymized) for task in ranked}
    for row in dict.fromkeys(config.ablate.rows):
        encoders = []
        for seed in range(config.ablate.seeds):
            own = variant(config, row, seed)
            if own.pretrains and seed < config.ablate.pretrain_seeds:
                name = row_encoder_name(row, seed)
                encoders.append(run(name, row_encoder, name, config, own, *data))
            encoder = encoders[seed % len(encoders)] if encoders else None
            for task in config.tasks:
                name = trial_name(row, task, seed)
                run(name, trial, name, own, task, data.anonymized, data.tokenizer, encoder, pools.get(task))
