"""The commands that work on files and models. They need no Prefect server and no work folder."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from dialoguebert.cli.options import (
    Abstain,
    AsJson,
    ConfigFile,
    Files,
    ModelFolder,
    OutFile,
    Overrides,
    configured,
    print_json,
)
from dialoguebert.tasks.remarks import counted, remarks


def convert(inputs: Files, out: OutFile, config: ConfigFile = None, overrides: Overrides = None) -> None:
    """Write files in the dialogue format, unchanged, to show how they are read."""
    from dialoguebert.tasks.standalone import Inputs

    report_written(Inputs(inputs, configured(config, overrides)).write(out), out)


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
    from dialoguebert.cli.tables import show_scores
    from dialoguebert.data_contracts.config_file import locate, locate_encoder
    from dialoguebert.models.folders import read_dev_evaluation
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
        show_scores("Metric", "Dev", on_dev.scores, on_dev.intervals, on_dev.baselines)
    report(counts, f"Saved the model in {out}.")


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
    from dialoguebert.cli.tables import show_evaluation
    from dialoguebert.tasks.standalone import evaluate_files

    evaluation = evaluate_files(inputs, configured(config, overrides), load(model, abstain=abstain))
    print_json(evaluation.as_json()) if as_json else show_evaluation(evaluation)


def embed(
    model: ModelFolder, inputs: Files, out: OutFile, config: ConfigFile = None, overrides: Overrides = None
) -> None:
    """Write one vector for each dialogue, from an encoder or a fine-tuned model."""
    from dialoguebert.tasks.standalone import Inputs, embed_files

    counts = embed_files(Inputs(inputs, configured(config, overrides)), model, out)
    report(counts, f"Wrote {counted(counts['dialogues'], 'vector')} to {out}.")


def report_written(counts: dict[str, Any], out: Path) -> None:
    report(counts, f"Wrote {counted(counts['dialogues'], 'dialogue')} ({counted(counts['turns'], 'turn')}) to {out}.")


def report(counts: dict[str, Any], closing: str) -> None:
    typer.echo("\n".join([*remarks(counts), closing]), err=True)
