"""The commands that look after a project which runs every night."""

from pathlib import Path
from typing import Annotated

import typer

from dialoguebert.cli.options import AsJson, Overrides, PipelineFile, configured, print_json


def ui(
    config: PipelineFile = Path("pipeline.yaml"),
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port on this machine's loopback.")] = 4200,
) -> None:
    """Start Prefect's UI, a worker and the deployments of prefect.yaml, until Ctrl-C."""
    from dialoguebert.ui.services import serve

    serve(config, configured(config, None).workdir, port)


def status(config: PipelineFile = Path("pipeline.yaml"), overrides: Overrides = None, as_json: AsJson = False) -> None:
    """Show each model's lineage, back to its source files."""
    from dialoguebert.cli.lineage import show_models
    from dialoguebert.tasks.caching.store import Store
    from dialoguebert.tasks.status import models_in

    settings = configured(config, overrides)
    models = models_in(Store(settings.workdir), settings)
    print_json({"models": models}) if as_json else show_models(models)


def rollback(
    task: Annotated[str, typer.Argument(help="The name of the task.")],
    config: PipelineFile = Path("pipeline.yaml"),
    to: Annotated[int | None, typer.Option(metavar="VERSION", min=1, help="Any that `status` lists.")] = None,
    overrides: Overrides = None,
) -> None:
    """Make a task's previous model the current one. No run promotes the withdrawn one again."""
    from dialoguebert.data_contracts.errors import UserError, suggestion
    from dialoguebert.tasks.caching.store import Store
    from dialoguebert.tasks.versions import Versions

    store = Store(configured(config, overrides).workdir)
    if not (known := {versions.task: versions for versions in Versions.of_all_tasks(store)}):
        raise UserError(f"No model was promoted in {store.root} yet.")
    if task not in known:
        raise UserError(f"No model of a task `{task}` was promoted. {suggestion(task, known)}")
    typer.echo(f"{known[task].link} is now version {known[task].roll_back(to).version}.", err=True)


def clean(
    config: PipelineFile = Path("pipeline.yaml"),
    overrides: Overrides = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be removed.")] = False,
    as_json: AsJson = False,
) -> None:
    """Free the outputs that nothing uses. Current models, and those to roll back to, stay."""
    from rich.filesize import decimal

    from dialoguebert.flows.wiring import plan
    from dialoguebert.tasks.checks import check_config
    from dialoguebert.tasks.workdir import clean_up

    check_config(settings := configured(config, overrides))
    done = clean_up(settings, lambda: plan(settings).store, dry_run)
    if as_json:
        print_json(done)
    elif dry_run:
        typer.echo("\n".join([*done["removed"], f"Removing these would free {decimal(done['bytes'])}."]))
    else:
        typer.echo(f"Freed {decimal(done['bytes'])}.")
