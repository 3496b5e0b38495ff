"""The demo: a folder of generated support chats, and the config that runs the pipeline on them."""

import json
from pathlib import Path

from dialoguebert.data_contracts.errors import UserError
from dialoguebert.demo.chats import generate_chats

CONFIG = """\
# Written by `dialoguebert demo`. The chats are generated, so their scores prove nothing.
workdir: work
corpus: [logs/]
tokenizer: {vocab_size: 2000}
encoder: {size: tiny}
pretrain: {steps: 250, batch_size: 16}
tasks:
  intent: {train: labels/turns.jsonl, epochs: 3}
  emotion: {train: labels/turns.jsonl, epochs: 2}
  entities: {train: labels/turns.jsonl, epochs: 3}
  response: {train: labels/response.jsonl, epochs: 2}
"""
FILES = {  # how many chats, and whether they are labelled
    "logs/day-1.jsonl": (1500, False),
    "logs/day-2.jsonl": (1500, False),
    "labels/turns.jsonl": (500, True),
    "labels/response.jsonl": (1000, False),
}


def write_demo(folder: Path) -> Path:
    """Returns the config. Files that exist are kept, so one can be edited to see what reruns."""
    config = folder / "pipeline.yaml"
    if config.exists() and not config.read_bytes().startswith(CONFIG.encode().partition(b".")[0]):
        raise UserError(f"{folder} holds a pipeline of your own. Give `--workdir` another folder.")
    contents = {
        folder / name: "".join(json.dumps(chat) + "\n" for chat in generate_chats(count, seed, labelled=labelled))
        for seed, (name, (count, labelled)) in enumerate(FILES.items())
        if not (folder / name).exists()
    }
    for path, content in (contents if config.exists() else contents | {config: CONFIG}).items():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{path.name}")
        partial.write_text(content, encoding="utf-8")
        partial.replace(path)
    return config
