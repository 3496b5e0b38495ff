"""Published settings, by name. A recipe fills in what a config leaves unsaid."""

from typing import Any, Literal

RecipeName = Literal["dialoguebert", "dialoguebert-cls", "dstc8", "tod-bert"]
Settings = dict[str, dict[str, Any]]

DEFAULT_WEIGHTS = {"mlm": 1.0, "mum": 1.0, "repl_disc": 0.1, "turn_disc": 0.1, "res_sel": 3.0}
"""The two discriminators get one bit from a dialogue, so at full weight their noise drowns what the others teach."""

DIALOGUEBERT: Settings = {  # Zhang, Guo and Chen (2021), section 2
    "tokenizer": {"vocab_size": 50_000, "sample": 5_000_000},
    "encoder": {"size": "base", "max_tokens": 128, "dropout": 0.1, "pooling": "cnn"},
    "pretrain": {
        "objectives": dict.fromkeys(DEFAULT_WEIGHTS, 1.0),
        "look_ahead": True,
        "max_turn_tokens": 15,
        "optimizer": "lamb",
        "learning_rate": 1e-4,
        "warmup": 10_000,
        "batch_size": 256,
        "epochs": 10,
    },
}

RECIPES: dict[str, Settings] = {
    "dialoguebert": DIALOGUEBERT,
    "dialoguebert-cls": DIALOGUEBERT | {"encoder": DIALOGUEBERT["encoder"] | {"pooling": "cls"}},
    # Gu et al. (2020), subtask 1. They give no schedule for the adaptation, so this is that of their fine-tuning.
    "dstc8": {
        "encoder": {"from": "google-bert/bert-large-uncased", "max_tokens": 320, "dropout": 0.1, "pooling": "cls"},
        "pretrain": {
            "objectives": {"mlm": 1.0, "nsp": 1.0},
            "look_ahead": True,
            "optimizer": "adamw",
            "learning_rate": 1e-5,
            "batch_size": 32,
        },
    },
    "tod-bert": {  # the objectives of Wu et al. (2020)
        "encoder": {"pooling": "cls"},
        "pretrain": {"objectives": {"mlm": 1.0, "res_sel": 1.0}, "look_ahead": True},
    },
}

TASK_RECIPES: dict[str, Settings] = {
    "dstc8": {  # a `response` batch counts contexts, each with a right and a wrong reply
        "response": {
            "system": "dstc8",
            "learning_rate": 1e-5,
            "batch_size": 16,
            "epochs": 30,
            "max_tokens": 320,
            "hard_negatives": 0,
        },
        "outcome": {
            "system": "dstc8",
            "learning_rate": 1e-3,
            "batch_size": 200,
            "epochs": 60,
            "decision_weight": 2,
            "look_ahead": True,
        },
        "threads": {"system": "dstc8", "learning_rate": 2e-5, "batch_size": 4, "max_tokens": 100, "reach": 49},
    }
}
