"""The closing tables of the commands, on standard output."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console, JustifyMethod
from rich.table import Column, Table

from dialoguebert.data_contracts.evaluation import Evaluation, Scores
from dialoguebert.tasks.history import accuracies

SHOWN = 10

console = Console(markup=False, highlight=False, emoji=False)


def show_run(summary: Mapping[str, Any]) -> None:
    table = Table(
        Column("Stage", no_wrap=True), "Status", Column("Seconds", justify="right"), "Why", box=box.SIMPLE_HEAD
    )
    for stage in summary["stages"]:
        style = None if stage["status"] == "ran" else "dim"
        table.add_row(stage["name"], stage["status"], f"{stage['seconds']:.1f}", stage["reason"], style=style)
    console.print(table)
    for task, found in summary["metrics"].items():
        on_test = {metric: found[metric] for metric in found["intervals"]}
        show_scores(f"{task}: test", on_test, found["intervals"], found["baselines"] | {"Dev": found["dev"]})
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
    if unseen := counts.get("unseen_labels"):
        listed = ", ".join(f"`{plain(label)}` ({count:,})" for label, count in list(unseen.items())[:SHOWN])
        notes.append(f"Training lacked {len(unseen):,} of the labels, so they count as missed: {listed}.")
    if counts.get("spans_left_out"):
        notes.append(f"{counts['spans_left_out']:,} training spans were left out: they overlap or are blank.")
    if seeds := counts.get("seeds"):
        each = ", ".join(f"{score:.2f}" for score in seeds["scores"])
        kept = f"Joined them by {counts['ensemble']}." if "ensemble" in counts else "Kept the best."
        notes.append(f"Dev {seeds['metric']} by seed: {each} ({seeds['mean']} ± {seeds['deviation']}). {kept}")
    if counts.get("parents_out_of_reach"):
        notes.append(
            f"{counts['parents_out_of_reach']:,} training turns were left out: their parents lie past `reach`."
        )
    if "paraphrased" in counts:
        notes.append(f"Paraphrases added {counts['paraphrased']:,} training dialogues.")
    if counts.get("default_encoder"):
        notes.append(f"No encoder was named, so this starts from {counts['default_encoder']}.")
    if "replaced" in counts:
        notes.append(f"Replaced {', '.join(f'{n:,} {kind}' for kind, n in counts['replaced'].items()) or 'nothing'}.")
    if counts.get("validation_dialogues"):
        speed = f"{counts['tokens_per_second']:,.0f} tokens a second"
        notes.append(f"Held-out accuracy: {accuracies(counts['validation'])}. It ran at {speed}.")
    if counts.get("duplicates"):
        notes.append(f"Left out {counts['duplicates']:,} duplicate dialogues, and kept {counts['dialogues']:,}.")
    return notes


def show_scores(
    title: str, scores: Scores, intervals: Mapping[str, Sequence[float]], beside: Mapping[str, Scores]
) -> None:
    ranges = {metric: f"{low:.1f} to {high:.1f}" for metric, (low, high) in intervals.items()}
    rows = [[name, scores[name], ranges[name], *(each.get(name) for each in beside.values())] for name in scores]
    show_table(["Metric", f"{title} (%)", "95% interval", *beside], rows)


def show_evaluation(evaluation: Evaluation) -> None:
    """Of long lists, only the worst; `--json` has them whole."""
    show_scores("Model", evaluation.scores, evaluation.intervals, evaluation.baselines)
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


def show_table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if not rows:
        return
    sides: list[JustifyMethod] = ["right" if isinstance(cell, int | float) else "left" for cell in rows[0]]
    columns = (Column(heading, justify=side, overflow="fold") for heading, side in zip(headings, sides, strict=True))
    table = Table(*columns, box=box.SIMPLE_HEAD)
    table.columns[0].no_wrap = headings[0] == "Metric"
    for row in rows:
        table.add_row(
            *("-" if cell is None else f"{cell:.2f}" if isinstance(cell, float) else plain(cell) for cell in row)
        )
    console.print(table)


def plain(value: object) -> str:
    """A message may hold control codes, which a terminal would obey."""
    return "".join(each if each.isprintable() else " " for each in str(value))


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
