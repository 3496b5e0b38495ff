"""The closing tables of the commands, on standard output."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console, JustifyMethod
from rich.table import Column, Table

from dialoguebert.data_contracts.evaluation import Evaluation, Scores
from dialoguebert.tasks.remarks import SHOWN, plain, remarks

console = Console(markup=False, highlight=False, emoji=False)


def show_run(summary: Mapping[str, Any]) -> None:
    table = Table(
        Column("Stage", no_wrap=True), "Status", Column("Seconds", justify="right"), "Why", box=box.SIMPLE_HEAD
    )
    for stage in summary["stages"]:
        style = "dim" if stage["status"] == "cached" else None
        table.add_row(stage["name"], stage["status"], f"{stage['seconds']:.1f}", plain(stage["reason"]), style=style)
    console.print(table)
    for task, found in summary["metrics"].items():
        on_test = {metric: found[metric] for metric in found["intervals"]}
        show_scores(task, "Test", on_test, found["intervals"], found["baselines"] | {"Dev": found["dev"]})
    for stage in summary["stages"]:
        notes = remarks(stage["counts"])
        notes += [f"Saved in {stage['output']}"] if stage["name"] == "pretrain" and stage["output"] else []
        notes += [stage["counts"]["verdict"]] if "verdict" in stage["counts"] else []
        for note in notes:
            console.print(f"{stage['name']}: {note}", soft_wrap=True)
    if unlisted := [name for name in summary["stale"] if all(name != stage["name"] for stage in summary["stages"])]:
        console.print(f"Still out of date: {', '.join(unlisted)}", soft_wrap=True)
    if summary["report"]:
        console.print(f"Report: {summary['report']}", soft_wrap=True)


def show_scores(
    title: str, side: str, scores: Scores, intervals: Mapping[str, Sequence[float]], beside: Mapping[str, Scores]
) -> None:
    ranges = {metric: f"{low:.1f} to {high:.1f}" for metric, (low, high) in intervals.items()}
    rows = [[name, scores[name], ranges[name], *(each.get(name) for each in beside.values())] for name in scores]
    show_table([title, f"{side} (%)", "95% interval", *beside], rows, whole=3)


def show_evaluation(evaluation: Evaluation) -> None:
    """Of long lists, only the worst; `--json` has them whole."""
    show_scores("Metric", "Model", evaluation.scores, evaluation.intervals, evaluation.baselines)
    weakest = sorted(evaluation.labels, key=lambda each: each.f1)[:SHOWN]
    show_table(
        ["Label, weakest first", "Support", "Precision", "Recall", "F1"],
        [[each.label, each.support, each.precision, each.recall, each.f1] for each in weakest],
    )
    confused = evaluation.confusions[:SHOWN]
    show_table(["True", "Predicted", "Times"], [[each.gold, each.predicted, each.count] for each in confused])
    show_table(
        ["Dialogue", "Turn", "Surest mistakes", "True", "Predicted", "Confidence"],
        [
            [
                each.id,
                each.turn,
                f"[{each.span}] in: " * bool(each.span) + each.text,
                each.gold,
                each.predicted,
                each.confidence,
            ]
            for each in evaluation.mistakes[:SHOWN]
        ],
    )
    if evaluation.calibration_error is not None:
        console.print(f"Confidence is off by {evaluation.calibration_error:.1f} points on average.")
    for note in remarks({"test_also_in_train": evaluation.also_in_train, "unseen_labels": evaluation.unseen_labels}):
        console.print(note, soft_wrap=True)


def show_table(headings: Sequence[str], rows: Sequence[Sequence[object]], whole: int = 0) -> None:
    """The first `whole` columns are never wrapped."""
    if not rows:
        return
    sides: list[JustifyMethod] = ["right" if isinstance(cell, int | float) else "left" for cell in rows[0]]
    columns = (Column(heading, justify=side, overflow="fold") for heading, side in zip(headings, sides, strict=True))
    table = Table(*columns, box=box.SIMPLE_HEAD)
    for column in table.columns[:whole]:
        column.no_wrap = True
    for row in rows:
        table.add_row(
            *("-" if cell is None else f"{cell:.2f}" if isinstance(cell, float) else plain(cell) for cell in row)
        )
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
