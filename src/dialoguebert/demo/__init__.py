"""The demo: a folder of generated support chats, and the config that runs the pipeline on them."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from dialoguebert.data_contracts.dialogue import Record
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.demo.chats import generate_channels, generate_chats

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
  outcome: {train: labels/turns.jsonl, epochs: 2}
  threads: {train: labels/channels.jsonl, epochs: 6}
"""
FILES: dict[str, tuple[Callable[[int, int], Iterator[Record]], int]] = {
    "logs/day-1.jsonl": (generate_chats, 1500),
    "logs/day-2.jsonl": (generate_chats, 1500),
    "labels/turns.jsonl": (partial(generate_chats, labelled=True), 500),
    "labels/response.jsonl": (generate_chats, 1000),
    "labels/channels.jsonl": (generate_channels, 80),
}


def write_demo(folder: Path) -> Path:
    """Returns the config. Files that exist are kept, so one can be edited to see what reruns."""
    config = folder / "pipeline.yaml"
    if config.exists() and not config.read_bytes().startswith(CONFIG.encode().partition(b".")[0]):
        raise UserError(f"{folder} holds a pipeline of your own. Give `--workdir` another folder.")
    contents = {
        folder / name: "".join(json.dumps(chat) + "\n" for chat in generate(count, seed))
        for seed, (name, (generate, count)) in enumerate(FILES.items())
        if not (folder / name).exists()
    }
    for path, content in (contents if config.exists() else contents | {config: CONFIG}).items():
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_name(f".{path.name}")
        unfinished.write_text(content, encoding="utf-8")
        unfinished.replace(path)
    return config
