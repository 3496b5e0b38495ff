"""The commands that start a project and run its flows."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, cast

import typer

from dialoguebert.cli.options import AsJson, DryRun, Overrides, PipelineFile, configured, print_json
from dialoguebert.data_contracts.errors import UserError


def demo(
    workdir: Annotated[Path, typer.Option(help="Where the demo's data, config and outputs go.")] = Path("demo"),
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Run the whole pipeline on generated support chats, offline."""
    from dialoguebert.demo import write_demo

    run(write_demo(workdir), overrides, as_json=as_json)
    typer.echo("These chats are generated, so the scores prove nothing. `dialoguebert init` starts on yours.", err=True)


def init(folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path()) -> None:
    """Write a commented pipeline.yaml and a prefect.yaml."""
    templates = sorted(Path(__file__).parent.with_name("templates").glob("*.yaml"))
    if existing := [folder / template.name for template in templates if (folder / template.name).exists()]:
        raise UserError(f"{existing[0]} exists already. Move it away, or name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for template in templates:
        (folder / template.name).write_bytes(template.read_bytes())
    typer.echo(
        f"Point {folder / 'pipeline.yaml'} at your logs and labels, then give it to `dialoguebert run`.", err=True
    )


def run(
    config: PipelineFile = Path("pipeline.yaml"),
    overrides: Overrides = None,
    only: Annotated[str, typer.Option(metavar="STAGE", help="Run just this stage.")] = "",
    start: Annotated[str, typer.Option("--from", metavar="STAGE", help="Run just this stage and later ones.")] = "",
    force: Annotated[bool, typer.Option("--force", help="Run the stages even if they are up to date.")] = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Run the pipeline. Stages whose inputs have not changed are skipped."""
    from dialoguebert.cli.tables import show_run
    from dialoguebert.flows.wiring import plan
    from dialoguebert.tasks.checks import check_config
    from dialoguebert.tasks.stage_names import Step, select_stages

    settings = configured(config, overrides)
    check_config(settings)  # the flow checks too, but only once its server has started
    selected = select_stages(settings, only, start)
    if dry_run:
        summary = plan(settings, selected, force).summary()
    else:
        with prefect_for(settings.workdir):
            from dialoguebert.flows.pipeline import pipeline, stage

            path, changes, (step, _, task) = (
                str(config.absolute()),
                tuple(overrides or ()),
                (only or start).partition(":"),
            )
            if step:
                summary = stage(cast(Step, step), task, bool(start), force, overrides=changes, config_path=path)
            else:
                summary = pipeline(path, changes, force)
    print_json(summary) if as_json else show_run(summary)


def ablate(
    config: PipelineFile = Path("pipeline.yaml"),
    overrides: Overrides = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Show what pretraining, and each objective, is worth on your tasks. It can be stopped and continued."""
    from dialoguebert.cli.tables import show_ablation
    from dialoguebert.tasks.ablation import check_ablation
    from dialoguebert.tasks.checks import check_config

    settings = configured(config, overrides)
    check_config(settings)
    check_ablation(settings)
    with prefect_for(settings.workdir):
        from dialoguebert.flows.ablate import ablate as flow

        summary = flow(str(config.absolute()), tuple(overrides or ()), dry_run)
    print_json(summary) if as_json else show_ablation(summary["table"])


@contextmanager
def prefect_for(workdir: Path) -> Iterator[None]:
    """Flows are to be imported within it. They report to the project's `dialoguebert ui`, if that is running."""
    from dialoguebert.ui.home import client_settings, running_port

    if "PREFECT_API_URL" not in os.environ and (port := running_port(workdir)):
        os.environ.update(client_settings(workdir, port))
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")  # Prefect's log stays in its UI
    try:
        yield
    except RuntimeError as error:
        if "Failed to reach API" not in str(error):
            raise
        raise UserError(f"{str(error).rstrip('.')}. Start that Prefect server, or unset PREFECT_API_URL.") from None
