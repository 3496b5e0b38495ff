"""The command line. Each command imports what it needs when it runs, so that `--help` is instant."""

import json
import logging
import os
import signal
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from dialoguebert.data_contracts.errors import UserError

if TYPE_CHECKING:
    from dialoguebert.data_contracts.config import Config

app = typer.Typer(
    help="Turn raw chat logs into models that understand conversations.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # a pretty traceback can show variables, and so raw text
)

Files = Annotated[list[str], typer.Argument(metavar="INPUT...", help="Files, folders, globs or fsspec URLs.")]
ModelFolder = Annotated[Path, typer.Argument(metavar="MODEL", help="A folder that dialoguebert saved.")]
OutFile = Annotated[Path, typer.Option(help="The .jsonl, .jsonl.gz or .parquet file to write.")]
ConfigFile = Annotated[Path | None, typer.Option("--config", help="A config file to take settings from.")]
Overrides = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting.")]
PipelineFile = Annotated[Path, typer.Argument(metavar="[CONFIG]")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only say what would run, and why.")]
Abstain = Annotated[
    float, typer.Option(metavar="SHARE", help="Answer `out_of_scope` when unsure, at the cost of this share of dev.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]


@app.command()
def demo(
    workdir: Annotated[Path, typer.Option(help="Where the demo's data, config and outputs go.")] = Path("demo"),
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Run the whole pipeline on generated support chats, offline."""
    from dialoguebert.demo import write_demo

    run(write_demo(workdir), overrides, as_json=as_json)
    typer.echo("These chats are generated, so the scores prove nothing. `dialoguebert init` starts on yours.", err=True)


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path()) -> None:
    """Write a commented pipeline.yaml and a prefect.yaml."""
    templates = sorted(Path(__file__).with_name("templates").glob("*.yaml"))
    if existing := [folder / template.name for template in templates if (folder / template.name).exists()]:
        raise UserError(f"{existing[0]} exists already. Move it away, or name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for template in templates:
        (folder / template.name).write_bytes(template.read_bytes())
    typer.echo(
        f"Point {folder / 'pipeline.yaml'} at your logs and labels, then give it to `dialoguebert run`.", err=True
    )


@app.command()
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
    from dialoguebert.tables import show_run
    from dialoguebert.tasks.checks import check_config, select_stages

    settings = configured(config, overrides)
    check_config(settings)  # the flow checks too, but only once its server has started
    select_stages(settings, only, start)
    with prefect_session():
        from dialoguebert.flows.pipeline import pipeline

        summary = pipeline(str(config.absolute()), tuple(overrides or ()), only, start, force, dry_run)
    print_json(summary) if as_json else show_run(summary)


@app.command()
def ablate(
    config: PipelineFile = Path("pipeline.yaml"),
    overrides: Overrides = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Show what pretraining, and each objective, is worth on your tasks. It can be stopped and continued."""
    from dialoguebert.tables import show_ablation
    from dialoguebert.tasks.ablation import check_ablation
    from dialoguebert.tasks.checks import check_config

    settings = configured(config, overrides)
    check_config(settings)
    check_ablation(settings)
    with prefect_session():
        from dialoguebert.flows.ablate import ablate as flow

        summary = flow(str(config.absolute()), tuple(overrides or ()), dry_run)
    print_json(summary) if as_json else show_ablation(summary["table"])


@app.command()
def convert(inputs: Files, out: OutFile, config: ConfigFile = None, overrides: Overrides = None) -> None:
    """Write files in the dialogue format, unchanged, to show how they are read."""
    from dialoguebert.tasks.standalone import Inputs

    report_written(Inputs(inputs, configured(config, overrides)).write(out), out)


@app.command()
def anonymize(
    inputs: Files,
    out: OutFile,
    style: Annotated[
        Literal["auto", "placeholders", "invented"],
        typer.Option(help="What replaces a value. By default, labelled dialogues get invented values."),
    ] = "auto",
    config: ConfigFile = None,
    overrides: Overrides = None,
) -> None:
    """Write files in the dialogue format, without personal data."""
    from dialoguebert.tasks.standalone import Inputs, anonymize_files

    settings = configured(config, [*(overrides or ()), "anonymize.enabled=true"])
    counts = anonymize_files(Inputs(inputs, settings), out, None if style == "auto" else style == "invented")
    report_written(counts, out)


@app.command()
def finetune(
    kind: Annotated[
        str, typer.Argument(help="The task kind: intent, emotion, entities, response, outcome or threads.")
    ],
    train: Annotated[list[str], typer.Option(metavar="FILE", help="Labelled dialogues to learn from.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to save the model in.")],
    dev: Annotated[list[str] | None, typer.Option(metavar="FILE", help="By default, a tenth of --train.")] = None,
    encoder: Annotated[
        str | None, typer.Option(metavar="NAME_OR_DIR", help="By default, a pretrained one for the data's language.")
    ] = None,
    config: ConfigFile = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Train a model for one task, with no config."""
    from dialoguebert.data_contracts.config_file import locate, locate_encoder
    from dialoguebert.models.folders import read_dev_evaluation
    from dialoguebert.tables import show_scores
    from dialoguebert.tasks.checks import check_task
    from dialoguebert.tasks.standalone import finetune_task

    check_task(kind, kind)
    here = Path.cwd()
    given: dict[str, Any] = {f"tasks.{kind}.kind": kind, f"tasks.{kind}.test": []}
    given |= {
        f"tasks.{kind}.{split}": [locate(each, here) for each in files]
        for split, files in (("train", train), ("dev", dev or ()))
    }
    given |= {"encoder.from": locate_encoder(encoder, here)} if encoder else {}
    own = [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in given.items()]
    counts = finetune_task(configured(config, [*(overrides or ()), *own]), kind, out)
    if as_json:
        print_json(counts)
    elif on_dev := read_dev_evaluation(out):
        show_scores("Dev", on_dev.scores, on_dev.intervals, on_dev.baselines)
    report(counts, f"Saved the model in {out}.")


@app.command()
def predict(
    model: ModelFolder,
    inputs: Files,
    out: OutFile,
    abstain: Abstain = 0.0,
    config: ConfigFile = None,
    overrides: Overrides = None,
) -> None:
    """Write dialogues with a model's labels filled in."""
    from dialoguebert import load
    from dialoguebert.tasks.standalone import Inputs

    dialogues = Inputs(inputs, configured(config, overrides))
    report_written(dialogues.write(out, lambda tables: map(load(model, abstain=abstain).kind.predict, tables)), out)


@app.command()
def suggest(
    model: ModelFolder,
    inputs: Files,
    bank: Annotated[list[str], typer.Option(metavar="FILE", help="Past dialogues or texts to take replies from.")],
    out: OutFile,
    count: Annotated[int, typer.Option(min=1, help="How many replies to give each dialogue.")] = 5,
    config: ConfigFile = None,
    overrides: Overrides = None,
) -> None:
    """Write dialogues with the best replies from a bank of past answers, by a response model."""
    from dialoguebert import load
    from dialoguebert.tasks.standalone import Inputs, suggest_files

    settings = configured(config, overrides)
    report_written(suggest_files(Inputs(inputs, settings), Inputs(bank, settings), load(model), count, out), out)


@app.command()
def evaluate(
    model: ModelFolder,
    inputs: Files,
    abstain: Abstain = 0.0,
    config: ConfigFile = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on labelled dialogues, beside its baselines, and show where it errs."""
    from dialoguebert import load
    from dialoguebert.tables import show_evaluation
    from dialoguebert.tasks.standalone import evaluate_files

    evaluation = evaluate_files(inputs, configured(config, overrides), load(model, abstain=abstain))
    print_json(evaluation.as_json()) if as_json else show_evaluation(evaluation)


@app.command()
def embed(
    model: ModelFolder, inputs: Files, out: OutFile, config: ConfigFile = None, overrides: Overrides = None
) -> None:
    """Write one vector for each dialogue, from an encoder or a fine-tuned model."""
    from dialoguebert.tasks.standalone import Inputs, embed_files

    counts = embed_files(Inputs(inputs, configured(config, overrides)), model, out)
    report(counts, f"Wrote the vectors of {counts['dialogues']:,} dialogues to {out}.")


@contextmanager
def prefect_session() -> Iterator[None]:
    """Flows are to be imported within it."""
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")  # Prefect's log stays in its UI
    try:
        yield
    except RuntimeError as error:
        if "Failed to reach API" not in str(error):
            raise
        raise UserError(f"{str(error).rstrip('.')}. Start that Prefect server, or unset PREFECT_API_URL.") from None


def configured(path: Path | None, overrides: list[str] | None) -> "Config":
    from dialoguebert.data_contracts.config_file import load_config

    return load_config(path, overrides or ())


def print_json(value: Any) -> None:
    typer.echo(json.dumps(value))


def report_written(counts: dict[str, Any], out: Path) -> None:
    report(counts, f"Wrote {counts['dialogues']:,} dialogues ({counts['turns']:,} turns) to {out}.")


def report(counts: dict[str, Any], closing: str) -> None:
    from dialoguebert.tables import remarks

    typer.echo("\n".join([*remarks(counts), closing]), err=True)


class OnceEach(logging.Filter):
    """Inputs are listed by the early checks and again by the stages, and one warning is enough."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: Counter[str] = Counter()

    def filter(self, record: logging.LogRecord) -> bool:
        self.seen[record.getMessage()] += 1
        return self.seen[record.getMessage()] == 1


def main() -> None:
    logger, handler = logging.getLogger("dialoguebert"), logging.StreamHandler()
    handler.addFilter(OnceEach())
    logger.addHandler(handler)
    logger.propagate = False
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # an orderly exit stops Prefect's temporary server too
    try:
        app()
    except UserError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        if not error.strerror:
            raise
        sys.exit(f"Error: {error.strerror}" + (f": {error.filename}" if error.filename else ""))
