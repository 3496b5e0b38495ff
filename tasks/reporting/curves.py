"""A training's losses as SVG: a panel for each, with the held-out readings as dots."""

from collections.abc import Sequence
from math import isfinite
from typing import Any

from markupsafe import Markup

from dialoguebert.models.training.launch import Event
from dialoguebert.tasks.reporting import TEMPLATES

WIDTH, HEIGHT = 200, 100
PANELS_IN_A_ROW = 3
MOST_POINTS = 200


def loss_curves(history: Sequence[Event], *, standalone: bool = False) -> Markup:
    panels = [panel(history, name) for name in history[-1]["loss"]]
    layout = {"width": WIDTH, "height": HEIGHT, "columns": PANELS_IN_A_ROW, "steps": history[-1]["step"]}
    return Markup(TEMPLATES.get_template("curves.svg").render(panels=panels, standalone=standalone, **layout))


def panel(history: Sequence[Event], name: str) -> dict[str, Any]:
    def readings(entries: Sequence[tuple[int, Event]]) -> list[tuple[int, float]]:
        return [(step, loss) for step, each in entries if isfinite(loss := each["loss"].get(name, float("nan")))]

    train = readings([(entry["step"], entry) for entry in history])[:: -(1 + len(history) // MOST_POINTS)]
    held_out = readings([(entry["step"], entry["validation"]) for entry in history if entry.get("validation")])
    losses = [loss for _, loss in train + held_out] or [0.0]
    low, high = min(losses), max(losses)

    def placed(points: Sequence[tuple[int, float]]) -> list[tuple[float, float]]:
        return [
            (round(WIDTH * step / history[-1]["step"], 1), round(HEIGHT * (high - loss) / (high - low or 1), 1))
            for step, loss in points
        ]

    return {"name": name, "low": low, "high": high, "train": placed(train), "held_out": placed(held_out)}
