"""A training's readings, as a file, as a line for the terminal, as TensorBoard curves and as a table."""

import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from dialoguebert.models.training.launch import Event
from dialoguebert.tasks.remarks import accuracies

HISTORY = "history.jsonl"


def write_history(history: Sequence[Event], folder: Path) -> None:
    (folder / HISTORY).write_text("".join(json.dumps(entry) + "\n" for entry in history))


def read_history(folder: Path) -> list[Event]:
    return [json.loads(line) for line in (folder / HISTORY).read_bytes().splitlines()]


def scalars(entry: Event) -> dict[str, float]:
    validation = entry.get("validation", {})
    groups = {"loss": entry["loss"], "accuracy": entry["accuracy"]}
    groups |= {f"held_out_{measure}": values for measure, values in validation.items()}
    groups["pace"] = {"tokens_per_second": entry["tokens"] / entry["seconds"], "learning_rate": entry["learning_rate"]}
    groups["pace"]["seconds_left"] = entry["seconds_left"]
    return {f"{group}/{name}": value for group, values in groups.items() for name, value in values.items()}


def note(entry: Event, validation: Event) -> str:
    parts = ["loss " + ", ".join(f"{name} {loss:.2f}" for name, loss in entry["loss"].items())]
    parts += [f"held-out {accuracies(validation)}"] if validation else []
    return "; ".join([*parts, f"{entry['tokens'] / entry['seconds']:,.0f} tokens/s"])


def validation_table(history: Sequence[Event]) -> list[dict[str, Any]]:
    """A row for each validation, and for the last step."""
    shown = ("loss/", "held_out_accuracy/", "pace/tokens")
    return [
        {"step": entry["step"]} | {tag: round(x, 2) for tag, x in scalars(entry).items() if tag.startswith(shown)}
        for entry in history
        if "validation" in entry or entry is history[-1]
    ]


@contextmanager
def curves(folder: Path | None) -> Iterator[Callable[[Event], None]]:
    """Draws entries in a TensorBoard run. It starts afresh, since a resumed training tells its whole history."""
    if not folder:
        yield lambda entry: None
        return
    from tensorboard.summary import Writer  # half a second, which a run with nothing to train need not wait

    shutil.rmtree(folder, ignore_errors=True)
    with closing(Writer(str(folder))) as writer:

        def draw(entry: Event) -> None:
            for tag, value in scalars(entry).items():
                writer.add_scalar(tag, value, entry["step"])
            writer.flush()

        yield draw
