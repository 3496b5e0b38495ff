"""The closing tables of the commands, on standard output."""

from collections.abc import Mapping
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

console = Console(markup=False, highlight=False, emoji=False)


def show_run(summary: Mapping[str, Any]) -> None:
    table = Table(
        Column("Stage", no_wrap=True), "Status", Column("Seconds", justify="right"), "Why", box=box.SIMPLE_HEAD
    )
    for stage in summary["stages"]:
        style = None if stage["status"] == "ran" else "dim"
        table.add_row(stage["name"], stage["status"], f"{stage['seconds']:.1f}", stage["reason"], style=style)
    console.print(table)
    if summary["metrics"]:
        show_scores(
            {
                task: {"dev": scores["dev"], "test": {name: score for name, score in scores.items() if name != "dev"}}
                for task, scores in summary["metrics"].items()
            }
        )
    for stage in summary["stages"]:
        if stage["name"].startswith(("pretrain", "finetune:")) and stage["output"]:
            console.print(f"{stage['name']} → {stage['output']}", soft_wrap=True)


def show_scores(tasks: Mapping[str, Mapping[str, Mapping[str, float]]]) -> None:
    """Takes scores by task, split and metric."""
    splits = list(next(iter(tasks.values())))
    table = Table("Task", "Metric", *(Column(f"{split} (%)", justify="right") for split in splits), box=box.SIMPLE_HEAD)
    for task, scores in tasks.items():
        for place, metric in enumerate(scores[splits[-1]]):
            figures = (f"{scores[split][metric]:.2f}" if metric in scores[split] else "" for split in splits)
            table.add_row("" if place else task, metric, *figures)
    console.print(table)
