"""The arguments that commands share."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from dialoguebert.data_contracts.config import Config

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


def configured(path: Path | None, overrides: list[str] | None) -> Config:
    from dialoguebert.data_contracts.config_file import load_config

    return load_config(path, overrides or ())


def print_json(value: Any) -> None:
    typer.echo(json.dumps(value))
