"""When a training should end, and which weights it should keep."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from dialoguebert.models.training.program import Plan

Validation = Mapping[str, Any]


def accuracy(validation: Validation) -> float:
    return fmean(validation["accuracy"].values() or [0])


def latest_is_worth_keeping(validations: Sequence[Validation], targets: int) -> bool:
    """Longer training wins a near tie, since on a small dev set some early step is always ahead by luck."""
    best = max(map(accuracy, validations))
    standard_error = math.sqrt(best * (100 - best) / max(1, targets))
    return accuracy(validations[-1]) >= best - standard_error / 2


def has_stalled(validations: Sequence[Validation], patience: int) -> bool:
    """Whether so many in a row improved on neither the accuracy nor the loss of those before them."""
    earlier, recent = validations[:-patience], validations[-patience:]
    measures = (accuracy, lambda validation: -sum(validation["loss"].values()))
    return bool(earlier) and all(max(map(measure, recent)) <= max(map(measure, earlier)) for measure in measures)


def last_step(plan: Plan, step: int, seconds: float, validations: Sequence[Validation]) -> int:
    """The planned one, or an earlier one if dev has stopped improving or time is short. Never the current one."""
    limits = [plan.steps]
    if plan.patience:
        stalls = (n for n in range(1, len(validations) + 1) if has_stalled(validations[:n], plan.patience))
        limits += [(n + 1) * plan.validate_every for n in stalls]
    if plan.seconds:
        limits.append(int(step * plan.seconds / seconds))
    return max(step + 1, min(limits))
