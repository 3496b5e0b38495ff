"""The whole pipeline, and one stage of it."""

from pathlib import Path
from typing import Annotated, Any

from prefect import flow
from pydantic import Field

from dialoguebert.data_contracts.config_file import load_config
from dialoguebert.flows.forms import ConfigPath, DryRun, Force, Overrides
from dialoguebert.flows.wiring import run_stages
from dialoguebert.tasks.checks import check_config
from dialoguebert.tasks.prefect_runner import PrefectRunner
from dialoguebert.tasks.prefect_ui import show_summary
from dialoguebert.tasks.stage_names import Step, select_stages
from dialoguebert.tasks.workdir import opened


@flow(name="dialoguebert", persist_result=False)
def pipeline(
    config_path: ConfigPath = "pipeline.yaml", overrides: Overrides = (), force: Force = False, dry_run: DryRun = False
) -> dict[str, Any]:
    """Brings the models up to date with the logs and labels. Only the stages whose inputs changed are run."""
    return run_chosen(config_path, overrides, force, dry_run)


@flow(name="dialoguebert-stage", flow_run_name="{stage} {task}", persist_result=False)
def stage(
    stage: Annotated[Step, Field(description="The stage to run.")] = "anonymize",
    task: Annotated[str, Field(description="For a stage of a task. Empty means every task.")] = "",
    onwards: Annotated[bool, Field(description="Run the later stages too.")] = False,
    force: Force = False,
    dry_run: DryRun = False,
    overrides: Overrides = (),
    config_path: ConfigPath = "pipeline.yaml",
) -> dict[str, Any]:
    """Runs one stage. The stages before it must be up to date."""
    name = f"{stage}:{task.strip()}".removesuffix(":")
    return run_chosen(config_path, overrides, force, dry_run, "" if onwards else name, name if onwards else "")


def run_chosen(
    config_path: str, overrides: Overrides, force: bool, dry_run: bool, only: str = "", start: str = ""
) -> dict[str, Any]:
    config = load_config(Path(config_path), overrides)
    check_config(config)
    with opened(config, PrefectRunner, select_stages(config, only, start), force, dry_run) as run:
        run_stages(run, config)
    show_summary(summary := run.summary())
    return summary
