"""Fine-tuning and predicting beside stock transformers: `python benchmarks/task_speed.py DATA [SET…] [--keep DIR]`.

Our fine-tuning is the whole command with its defaults: anonymising, baselines and scoring too. The peer's is its
training steps alone. Predicting is timed in this process, in fp32, with both models loaded.
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from transformers import pipeline

import dialoguebert
import stock_intent
from dialoguebert.models.training.placement import DEFAULTS
from pretraining_jobs import read_dialogues
from task_quality import train_row

PEER_EPOCHS = {"banking77": 8, "sgd-intent": 2}
GROUPED_SHARE = 1 / 8
"""Of those epochs, which a peer that groups by length is timed over."""
PREDICTED = {"banking77": 1500, "sgd-intent": 60}
BATCH_SIZES = (4, 16, 64)


def seconds(work: Callable[..., object], *arguments: object, **options: object) -> float:
    started = perf_counter()
    work(*arguments, **options)
    return perf_counter() - started


def compare(data: Path, name: str, folder: Path) -> None:
    ours = train_row(data, f"{name}:intent", folder)
    train, dev = (read_dialogues(folder / f"{name}.{split}.jsonl") for split in ("train", "dev"))
    epochs, out = PEER_EPOCHS[name], folder / "peer"
    grouped = stock_intent.finetune(train, dev[:1], epochs * GROUPED_SHARE, out, grouped=True).seconds / GROUPED_SHARE
    peer = stock_intent.finetune(train, dev, epochs, out, grouped=False)
    print(f"  Trainer: accuracy {peer.accuracy:.2f} after {peer.seconds:.0f} s ({peer.seconds / ours.seconds:.1f}×)")
    print(f"  grouped by length: a projected {grouped:.0f} s ({grouped / ours.seconds:.1f}×)", flush=True)
    compare_predicting(ours.model, out, dev[:: len(dev) // PREDICTED[name]])


def compare_predicting(our_folder: Path, peer_folder: Path, dialogues: list[dict]) -> None:
    model, (texts, _) = dialoguebert.load(our_folder), stock_intent.examples(dialogues)
    classify = pipeline("text-classification", str(peer_folder), truncation=True, max_length=stock_intent.MAX_TOKENS)
    model.predict(dialogues[:10])
    classify(texts[:10])
    theirs, size = min((seconds(classify, texts, batch_size=size), size) for size in BATCH_SIZES)
    own = seconds(model.predict, dialogues)
    print(f"  labelled turns a second: pipeline {len(texts) / theirs:,.0f} in batches of {size},", end=" ")
    print(f"ours {len(texts) / own:,.0f} ({theirs / own:.1f}×)")
    alone = [
        (seconds(classify, stock_intent.examples([each])[0]), seconds(model.predict, [each])) for each in dialogues[:30]
    ]
    theirs, own = (1000 * median(each) for each in zip(*alone, strict=True))
    print(f"  one dialogue: pipeline {theirs:.1f} ms, ours {own:.1f} ms", flush=True)


def main() -> None:
    if not DEFAULTS.keys() <= os.environ.keys():  # the peer gets the memory settings of our ranks
        sys.exit(subprocess.call([sys.executable, *sys.argv], env=DEFAULTS | dict(os.environ)))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=list(PEER_EPOCHS))
    parser.add_argument("--keep", metavar="DIR", help="an existing folder to leave the sets and models in")
    options = parser.parse_args()
    with nullcontext(options.keep) if options.keep else TemporaryDirectory() as folder:
        for name in options.sets:
            compare(options.data, name, Path(folder))


if __name__ == "__main__":
    main()
