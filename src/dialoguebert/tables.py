"""The closing tables of the commands, on standard output."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from dialoguebert.tasks.history import accuracies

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
        notes = remarks(stage["counts"])
        notes += [f"Saved in {stage['output']}"] if "steps" in stage["counts"] else []
        for note in notes:
            console.print(f"{stage['name']}: {note}", soft_wrap=True)


def remarks(counts: Mapping[str, Any]) -> list[str]:
    """What a user should know of a stage's counts."""
    notes = [
        f"{overlap:,} {split} dialogues are in the training data too, which flatters their scores."
        for split in ("dev", "test")
        if (overlap := counts.get(f"{split}_also_in_train"))
    ]
    if "replaced" in counts:
        notes.append(f"Replaced {', '.join(f'{n:,} {kind}' for kind, n in counts['replaced'].items()) or 'nothing'}.")
    if counts.get("validation_dialogues"):
        speed = f"{counts['tokens_per_second']:,.0f} tokens a second"
        notes.append(f"Held-out accuracy: {accuracies(counts['validation'])}. It ran at {speed}.")
    if counts.get("duplicates"):
        notes.append(f"Left out {counts['duplicates']:,} duplicate dialogues, and kept {counts['dialogues']:,}.")
    return notes


def show_scores(tasks: Mapping[str, Mapping[str, Mapping[str, float]]]) -> None:
    """Takes scores by task, split and metric."""
    splits = list(next(iter(tasks.values())))
    table = Table("Task", "Metric", *(Column(f"{split} (%)", justify="right") for split in splits), box=box.SIMPLE_HEAD)
    for task, scores in tasks.items():
        for place, metric in enumerate(scores[splits[-1]]):
            figures = (f"{scores[split][metric]:.2f}" if metric in scores[split] else "" for split in splits)
            table.add_row("" if place else task, metric, *figures)
    console.print(table)


def show_ablation(results: Sequence[Mapping[str, Any]]) -> None:
    figures = (Column(name, justify="right") for name in ("Dev (%)", "Fewer errors", "Steps", "TFLOP"))
    table = Table("Task", "Pretraining", *figures, box=box.SIMPLE_HEAD, caption="± the standard deviation over seeds")
    for result in results:
        table.add_row(
            f"{result['task']} ({result['metric']})",
            result["row"],
            f"{result['mean']:.1f}" + ("" if result["deviation"] is None else f" ± {result['deviation']:.1f}"),
            "" if result["fewer_errors"] is None else f"{result['fewer_errors']:.0f}%",
            f"{result['steps']:,}",
            f"{result['teraflops']:,.1f}",
        )
    console.print(table)
