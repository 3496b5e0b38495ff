"""The training loop, for pretraining and every task kind."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import DataLoader

from dialoguebert.data_contracts.errors import UserError
from dialoguebert.models.training.checkpoints import Checkpoints
from dialoguebert.models.training.engine import Engine, start_engine, whole_weights
from dialoguebert.models.training.meter import Meter
from dialoguebert.models.training.program import Plan, Program, Work, mean_loss
from dialoguebert.models.training.ranks import rank, rank_count

READINGS = 200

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
    report({"step": progress.step, "steps": plan.steps, "history": progress.history})
    validation_batches = program.validation_batches()
    batches = loaded(program, range(progress.step * plan.accumulation, plan.steps * plan.accumulation))
    # Reading a loss makes the host wait for a GPU, so there it is never done in every step.
    read_every = min(max(plan.steps // READINGS, 10 if torch.cuda.is_available() else 1), 200)
    meter = Meter()
    engine.train()

    for step in range(progress.step + 1, plan.steps + 1):
        own_batches = list(islice(batches, plan.accumulation))
        take_step(engine, plan, step, own_batches, meter)
        progress.step = step

        last = step == plan.steps
        validating = bool(validation_batches) and (last or step % plan.validate_every == 0)
        saving = not last and step % plan.settings.checkpoint_every == 0
        if not (last or validating or saving or step % read_every == 0):
            continue
        entry = {"step": step, "steps": plan.steps, "learning_rate": learning_rate(plan, step), **meter.read()}
        steps_read = step - (progress.history[-1]["step"] if progress.history else 0)
        entry["seconds_left"] = round(entry["seconds"] / steps_read * (plan.steps - step))
        require_finite(entry, step, checkpoints)
        if last or saving:  # those losses came before the last update, which may be the one that broke the weights
            require_finite(validate(engine, own_batches[:1]), step, checkpoints)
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


def take_step(engine: Engine, plan: Plan, step: int, batches: Iterable[Work], meter: Meter) -> None:
    """Nothing here reads a tensor's value, so the host runs ahead of a GPU."""
    torch.manual_seed(hash((plan.seed, step, rank())))  # dropout, too, depends on the step alone
    for group in engine.optimizer.param_groups:
        group["lr"] = group["rate"] * learning_rate(plan, step)
    for batch in batches:
        terms = engine(batch)
        engine.backward(mean_loss(terms.values()))
        engine.step()
        meter.add(batch, terms)


def learning_rate(plan: Plan, step: int) -> float:
    """Linear warm-up and decay. Steps count from 1."""
    warmup = plan.settings.warmup
    warmup = min(max(1, round(warmup * plan.steps if warmup < 1 else warmup)), plan.steps)
    return plan.learning_rate * min(step / warmup, (plan.steps + 1 - step) / (plan.steps + 1 - warmup))


def loaded(program: Program, numbers: range) -> Iterator[Work]:
    """Workers are forked, so they share the program's memory-mapped corpus."""
    workers = program.plan.loader_workers
    if not workers:
        return map(program.batch, numbers)
    loader: Any = DataLoader  # its annotations expect a `Dataset`, though it takes any sequence
    return iter(loader(numbers, None, num_workers=workers, collate_fn=program.batch, multiprocessing_context="fork"))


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


def require_finite(reading: dict[str, Any], step: int, checkpoints: Checkpoints) -> None:
    if broken := [name for name, loss in reading["loss"].items() if not math.isfinite(loss)]:
        good = checkpoints.finished()
        raise UserError(
            f"The {broken[0]} loss stopped being finite by step {step}. Lower `learning_rate`. "
            + (f"The last good checkpoint is {good[-1]}." if good else "No checkpoint had been saved.")
        )
