"""The training loop, for pretraining and every task kind."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from time import perf_counter
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import DataLoader

from dialoguebert.data_contracts.errors import UserError
from dialoguebert.models.training.checkpoints import Checkpoints
from dialoguebert.models.training.engine import Engine, start_engine, whole_weights
from dialoguebert.models.training.meter import Meter
from dialoguebert.models.training.program import Program, Work, mean_loss
from dialoguebert.models.training.ranks import rank, rank_count
from dialoguebert.models.training.schedule import Schedule
from dialoguebert.models.training.stopping import last_step, latest_is_worth_keeping

READINGS = 200

Report = Callable[[dict[str, Any]], None]


@dataclass
class Progress:
    """All that a checkpoint needs beside the weights and the optimiser."""

    schedule: list[Any]
    step: int = 0
    history: list[dict[str, Any]] = field(default_factory=list)
    validation: dict[str, Any] = field(default_factory=dict)
    """Of the weights that the run would end with now."""
    best_weights: dict[str, Tensor] | None = None
    seconds: float = 0.0

    @property
    def validations(self) -> list[dict[str, Any]]:
        return [entry["validation"] for entry in self.history if "validation" in entry]


def train(program: Program, checkpoint_folder: Path, report: Report) -> tuple[dict[str, Tensor], Progress]:
    """Runs the program's plan from its newest checkpoint, and returns the weights to keep."""
    plan = program.plan
    engine = start_engine(program.module, plan)
    # ZeRO splits a checkpoint among the ranks, so only the same split can resume from it.
    split = f"zero-{plan.zero_stage}-on-{rank_count()}" if plan.zero_stage else ""
    checkpoints = Checkpoints(engine, checkpoint_folder / split)
    progress = Progress(**checkpoints.resume() or {"schedule": [*Schedule.of(plan.steps, plan.settings.warmup)]})
    schedule = Schedule(*progress.schedule)
    report({"step": progress.step, "steps": schedule.steps, "history": progress.history})
    validation_batches = program.validation_batches()
    batches = loaded(program, range(progress.step * plan.accumulation, plan.steps * plan.accumulation))
    # Reading a loss makes the host wait for a GPU, so there it is never done in every step.
    read_every = min(max(plan.steps // READINGS, 10 if torch.cuda.is_available() else 1), 10 if plan.seconds else 200)
    meter, started = Meter(), perf_counter() - progress.seconds
    engine.train()

    while progress.step < schedule.steps:
        progress.step = step = progress.step + 1
        own_batches, rate = list(islice(batches, plan.accumulation)), plan.learning_rate * schedule.level(step)
        take_step(engine, plan.seed, step, rate, own_batches, meter)

        last = step == schedule.steps
        validating = bool(validation_batches) and (last or step % plan.validate_every == 0)
        saving = not last and step % plan.settings.checkpoint_every == 0
        if not (last or validating or saving or step % read_every == 0):
            continue
        entry = {"step": step, "learning_rate": rate, **meter.read()}
        progress.history.append(entry)
        require_finite(entry, step, checkpoints)
        if last or saving:  # those losses came before the last update, which may be the one that broke the weights
            require_finite(validate(engine, own_batches[:1])[0], step, checkpoints)
        if validating:
            entry["validation"], targets = validate(engine, validation_batches)
            if not plan.keep_best or latest_is_worth_keeping(progress.validations, targets):
                progress.validation = {"step": step, **entry["validation"]}
                progress.best_weights = whole_weights(engine) if plan.keep_best else None
        progress.seconds = perf_counter() - started
        if not last:
            schedule = schedule.ending(step, last_step(plan, step, progress.seconds, progress.validations))
        progress.schedule = [*schedule]
        entry |= {"steps": schedule.steps, "seconds_left": round(progress.seconds / step * (schedule.steps - step))}
        if saving:
            checkpoints.save(step, vars(progress))
        report(entry)
        meter = Meter()
    return progress.best_weights or whole_weights(engine), progress


def take_step(engine: Engine, seed: int, step: int, rate: float, batches: Iterable[Work], meter: Meter) -> None:
    """Nothing here reads a tensor's value, so the host runs ahead of a GPU."""
    torch.manual_seed(hash((seed, step, rank())))  # dropout, too, depends on the step alone
    for group in engine.optimizer.param_groups:
        group["lr"] = group["rate"] * rate
    for batch in batches:
        terms = engine(batch)
        engine.backward(mean_loss(terms.values()))
        engine.step()
        meter.add(batch, terms)


def loaded(program: Program, numbers: range) -> Iterator[Work]:
    """Workers are forked, so they share the program's memory-mapped corpus."""
    workers = program.plan.loader_workers
    if not workers:
        return map(program.batch, numbers)
    loader: Any = DataLoader  # its annotations expect a `Dataset`, though it takes any sequence
    options = {"num_workers": workers, "collate_fn": program.batch, "multiprocessing_context": "fork"}
    batches: Iterable[Work] = loader(numbers, None, **options)
    return iter(batches)


@torch.no_grad()
def validate(engine: Engine, batches: list[Work]) -> tuple[dict[str, Any], int]:
    """The losses and accuracies, and how many targets they are over."""
    engine.eval()
    meter = Meter()
    for batch in batches:
        meter.add(batch, engine(batch))
    engine.train()
    reading = meter.read()
    return {"loss": reading["loss"], "accuracy": reading["accuracy"]}, sum(meter.targets.values()) * rank_count()


def require_finite(reading: dict[str, Any], step: int, checkpoints: Checkpoints) -> None:
    if broken := [name for name, loss in reading["loss"].items() if not math.isfinite(loss)]:
        good = checkpoints.finished()
        raise UserError(
            f"The {broken[0]} loss stopped being finite by step {step}. Lower `learning_rate`. "
            + (f"The last good checkpoint is {good[-1]}." if good else "No checkpoint had been saved.")
        )
