"""The training loop, for pretraining and every task kind."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from dialoguebert.data_contracts.errors import UserError
from dialoguebert.models.training.checkpoints import Checkpoints
from dialoguebert.models.training.engine import Engine, start_engine, whole_weights
from dialoguebert.models.training.meter import Meter
from dialoguebert.models.training.program import Plan, Program, Work
from dialoguebert.models.training.ranks import rank, rank_count

LOG_EVERY = 10
"""Reading a loss makes the host wait for a GPU, so it is not done in every step."""
BATCHES_AHEAD = 4

Report = Callable[[dict[str, Any]], None]


@dataclass
class Progress:
    """All that a checkpoint needs beside the weights and the optimiser."""

    step: int = 0
    history: list[dict[str, Any]] = field(default_factory=list)
    validation: dict[str, Any] = field(default_factory=dict)
    """Of the weights that the run would end with now."""
    best_weights: dict[str, Tensor] | None = None


def train(program: Program, checkpoint_folder: Path, report: Report) -> tuple[dict[str, Tensor], Progress]:
    """Runs the program's plan from its newest checkpoint, and returns the weights to keep."""
    plan = program.plan
    engine = start_engine(program.module, plan)
    # ZeRO splits a checkpoint among the ranks, so only the same split can resume from it.
    split = f"zero-{plan.zero_stage}-on-{rank_count()}" if plan.zero_stage else ""
    checkpoints = Checkpoints(engine, checkpoint_folder / split)
    progress = Progress(**checkpoints.resume() or {})
    report({"step": progress.step, "steps": plan.steps, "resumed": progress.step > 0})
    validation_batches = program.validation_batches()
    batches = prefetched(program.batch, range(progress.step * plan.accumulation, plan.steps * plan.accumulation))
    meter = Meter()
    engine.train()

    for step in range(progress.step + 1, plan.steps + 1):
        torch.manual_seed(hash((plan.seed, step, rank())))  # dropout, too, depends on the step alone
        for group in engine.optimizer.param_groups:
            group["lr"] = group["rate"] * learning_rate(plan, step)
        for batch in islice(batches, plan.accumulation):
            terms = engine(batch)
            # Each term is already a share of the whole batch's mean, and DeepSpeed averages over ranks.
            engine.backward(rank_count() * sum(term.weight * term.loss for term in terms.values()))
            engine.step()
            meter.add(batch, terms)
        progress.step = step

        last = step == plan.steps
        validating = bool(validation_batches) and (last or step % plan.validate_every == 0)
        saving = not last and step % plan.settings.checkpoint_every == 0
        if not (last or validating or saving or step % LOG_EVERY == 0):
            continue
        entry = {"step": step, "steps": plan.steps, "learning_rate": learning_rate(plan, step), **meter.read()}
        require_finite(entry, checkpoints)
        if validating:
            entry["validation"] = validate(engine, validation_batches)
            if not plan.keep_best or standing(entry["validation"]) >= standing(progress.validation):
                progress.validation = {"step": step, **entry["validation"]}
                progress.best_weights = whole_weights(engine) if plan.keep_best else None
        progress.history.append(entry)
        if saving:
            checkpoints.save(step, vars(progress))
        report(entry)
        meter = Meter()
    return progress.best_weights or whole_weights(engine), progress


def learning_rate(plan: Plan, step: int) -> float:
    """Linear warm-up and decay. Steps count from 1."""
    warmup = max(1, round(plan.settings.warmup * plan.steps))
    return plan.learning_rate * min(step / warmup, (plan.steps + 1 - step) / (plan.steps + 1 - warmup))


def prefetched(make: Callable[[int], Work], numbers: range) -> Iterator[Work]:
    with ThreadPoolExecutor(1) as loader:
        pending = deque(loader.submit(make, number) for number in numbers[:BATCHES_AHEAD])
        for number in numbers[BATCHES_AHEAD:]:
            pending.append(loader.submit(make, number))
            yield pending.popleft().result()
        yield from (future.result() for future in pending)


@torch.no_grad()
def validate(engine: Engine, batches: list[Work]) -> dict[str, Any]:
    engine.eval()
    meter = Meter()
    for batch in batches:
        meter.add(batch, engine(batch))
    engine.train()
    reading = meter.read()
    return {"loss": reading["loss"], "accuracy": reading["accuracy"]}


def standing(validation: dict[str, Any]) -> float:
    return float(sum(validation.get("accuracy", {}).values()))


def require_finite(entry: dict[str, Any], checkpoints: Checkpoints) -> None:
    if broken := [name for name, loss in entry["loss"].items() if not math.isfinite(loss)]:
        good = checkpoints.finished()
        raise UserError(
            f"The {broken[0]} loss stopped being finite by step {entry['step']}. Lower `learning_rate`. "
            + (f"The last good checkpoint is {good[-1]}." if good else "No checkpoint had been saved.")
        )
