"""What `status` prints."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import Any

from rich.text import Text
from rich.tree import Tree

from dialoguebert.cli.tables import console
from dialoguebert.tasks.caching.store import listed
from dialoguebert.tasks.remarks import plain


def show_models(models: Sequence[Mapping[str, Any]]) -> None:
    if not models:
        console.print("No model has been trained yet. `dialoguebert run` starts.")
    for model in models:
        score = [f"dev {metric} {value:.2f}" for metric, value in model["dev"].items()][:1]
        title = Text.assemble((name_of(model), "bold"), "  ", ", ".join([model["state"], *score]))
        branch = tree = Tree(title.append(f"  {short(model['folder'])}", "dim"))
        for _, steps in groupby(model["lineage"], lambda step: step["stage"]):
            branch = branch.add(describe(list(steps)))
        console.print(tree)
    warn_of_removed_data(models)


def warn_of_removed_data(models: Sequence[Mapping[str, Any]]) -> None:
    """One line for the files that the same models learned from."""
    affected: dict[str, list[str]] = {}
    for place in dict.fromkeys(place for model in models for place in model["removed_sources"]):
        names = ", ".join(name_of(model) for model in models if place in model["removed_sources"])
        affected.setdefault(names, []).append(short(place))
    for names, places in affected.items():
        console.print(f"Trained on removed data ({listed(places)}): {names}.", style="yellow", soft_wrap=True)


def name_of(model: Mapping[str, Any]) -> str:
    return str(model["name"]) + (f" version {model['version']}" if model["version"] else "")


def describe(steps: Sequence[Mapping[str, Any]]) -> Text:
    """Several steps are one pretraining that was continued."""
    made = datetime.fromisoformat(steps[0]["made"]).astimezone()
    line = Text(f"{steps[0]['stage']} {steps[0]['key'][:8]}, {made:%Y-%m-%d %H:%M}")
    if len(steps) > 1:
        line.append(f", continued from {listed([step['key'][:8] for step in steps[1:]])}")
    sources = sorted({pair for step in steps for pair in step["sources"].items()})
    for fate, style in (("present", "dim"), ("changed", "yellow"), ("removed", "yellow")):
        if names := [short(place) for place, own in sources if own == fate]:
            line.append(f"\n{'from' if fate == 'present' else f'{fate} since:'} {listed(names)}", style)
    return line


def short(place: str) -> str:
    return plain(place.removeprefix(f"{Path.cwd()}/"))
