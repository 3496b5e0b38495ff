"""The rows of an ablation, each a variant of the config, and the table of their scores."""

from collections.abc import Mapping
from typing import Any

from dialoguebert.data_contracts.config import Config
from dialoguebert.data_contracts.errors import UserError, suggestion
from dialoguebert.data_contracts.manifest import Counts
from dialoguebert.data_contracts.recipes import DEFAULT_WEIGHTS, RECIPES, Settings
from dialoguebert.models.objectives import OBJECTIVES
from dialoguebert.tasks.seeds import spread

BASELINE = "none"
OF_A_RECIPE = {"encoder": ("pooling",), "pretrain": ("objectives", "look_ahead")}
"""A recipe's row takes only these, so that all rows share a size, an optimiser and a schedule."""

ROWS: dict[str, Settings] = {
    BASELINE: {"pretrain": {"steps": 0}},
    # As in DialogueBERT's table 3, each objective is trained beside MLM.
    **{name: {"pretrain": {"objectives": {"mlm": 1.0, name: 1.0}}} for name in OBJECTIVES},
    **{
        name: {section: {key: recipe[section][key] for key in keys} for section, keys in OF_A_RECIPE.items()}
        for name, recipe in RECIPES.items()
    },
    "all": {"pretrain": {"objectives": DEFAULT_WEIGHTS}},
    "own": {},
}


def check_ablation(config: Config) -> None:
    if not (config.pretrains and config.tasks):
        raise UserError("An ablation needs a `corpus`, `pretrain.steps` above 0, and `tasks` to score the rows on.")
    for row in config.ablate.rows:
        if row not in ROWS:
            raise UserError(f"ablate.rows: there is no row `{row}`. {suggestion(row, ROWS)}")


def variant(config: Config, row: str, seed_offset: int) -> Config:
    """Its tasks keep their last weights, so that the dev data that scores a row has no part in training it."""
    sections = {name: getattr(config, name).model_copy(update=changes) for name, changes in ROWS[row].items()}
    tasks = {name: task.model_copy(update={"keep_best": False, "seeds": 1}) for name, task in config.tasks.items()}
    return config.model_copy(update={**sections, "tasks": tasks, "seed": config.seed + seed_offset})


def trial_name(row: str, task: str, seed_offset: int) -> str:
    return f"trial:{row}:{task}:{seed_offset}"


def row_encoder_name(row: str, seed_offset: int) -> str:
    return f"ablate:{row}:{seed_offset}"


def results(config: Config, counts: Mapping[str, Counts]) -> list[dict[str, Any]]:
    """For each task and finished row: its headline score on dev, and how it compares with no pretraining."""
    table = []
    for task in config.tasks:
        rows = {}
        for row in config.ablate.rows:
            names = [trial_name(row, task, seed) for seed in range(config.ablate.seeds)]
            if all(name in counts for name in names):
                pretraining = counts.get(row_encoder_name(row, 0), {})
                cost = {key: pretraining.get(key, 0) for key in ("steps", "teraflops")}
                rows[row] = {"task": task, "row": row, **spread([counts[name]["dev"] for name in names]), **cost}
        errors = 100 - rows[BASELINE]["mean"] if BASELINE in rows else 0
        for result in rows.values():
            fewer = round(100 * (1 - (100 - result["mean"]) / errors), 1) if errors else None
            table.append(result | {"fewer_errors": fewer})
    return table
