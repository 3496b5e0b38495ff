"""Fine-tuning and predicting beside stock transformers: `python benchmarks/task_speed.py DATA [SET…] [--keep DIR]`.

The peer trains for the epochs that it needs. We train for more and more until we are as accurate, and the last of those
runs counts. Neither side looks at dev. Predicting is timed in this process, in fp32, with both models loaded.
"""

from pathlib import Path
from statistics import median
from time import perf_counter

from transformers import pipeline

import dialoguebert
import stock_intent
from harness import for_each, restart_like_a_rank, row, seconds
from pretraining_jobs import read_dialogues
from public_sets import write_split
from task_quality import command

PEER_EPOCHS = {"banking77": 4, "sgd-intent": 2}
"""Half as many cost it over a point on either set."""
OUR_EPOCHS = (1, 1.5, 2, 3, 4)
GROUPED_SHARE = 1 / 4
"""Of its epochs, which a peer that groups by length is timed over."""
PREDICTED = {"banking77": 1500, "sgd-intent": 60}
BATCH_SIZES = (4, 16, 64)


def compare(data: Path, name: str, folder: Path) -> None:
    files = [write_split(data, name, split, folder) for split in ("train", "dev")]
    (train, dev), epochs, out, ours = map(read_dialogues, files), PEER_EPOCHS[name], folder / "peer", folder / name
    grouped = stock_intent.finetune(train, dev[:1], epochs * GROUPED_SHARE, out, grouped=True).seconds / GROUPED_SHARE
    peer = stock_intent.finetune(train, dev, epochs, out, grouped=False)
    print(f"{name}: the peer's {epochs} epochs give {peer.accuracy:.2f}")
    for epochs in OUR_EPOCHS:
        started, settings = perf_counter(), ("--set", f"finetune.epochs={epochs}", "--set", "finetune.keep_best=false")
        counts = command("finetune", "intent", "--train", files[0], "--out", ours, *settings)
        whole, accuracy = perf_counter() - started, command("evaluate", ours, files[1])["accuracy"]
        print(f"  our {epochs} give {accuracy:.2f}")
        if accuracy >= peer.accuracy:
            break
    work = f"Fine-tune `{name}` to {peer.accuracy:.1f}%" + ", never reached" * (accuracy < peer.accuracy)
    steps = counts["tokens"] / counts["tokens_per_second"]
    row(work, "Seconds of steps", "`Trainer`", peer.seconds, steps)
    row("The same", "Seconds of steps", "`Trainer`, grouped", grouped, steps)
    row("The same, as our whole command", "Seconds", "`Trainer`'s steps", peer.seconds, whole)
    compare_predicting(ours, out, dev[:: len(dev) // PREDICTED[name]])


def compare_predicting(our_folder: Path, peer_folder: Path, dialogues: list[dict]) -> None:
    model, (texts, _) = dialoguebert.load(our_folder), stock_intent.examples(dialogues)
    classify = pipeline("text-classification", str(peer_folder), truncation=True, max_length=stock_intent.MAX_TOKENS)
    model.predict(dialogues[:10])
    classify(texts[:10])
    theirs = min(seconds(classify, texts, batch_size=size) for size in BATCH_SIZES)
    rates = (len(texts) / each for each in (theirs, seconds(model.predict, dialogues)))
    row(f"Predict `{our_folder.name}`", "Turns a second", "`pipeline`", *rates)
    alone = [
        (seconds(classify, stock_intent.examples([each])[0]), seconds(model.predict, [each])) for each in dialogues[:30]
    ]
    medians = (1000 * median(each) for each in zip(*alone, strict=True))
    row("The same, one dialogue", "Milliseconds", "`pipeline`", *medians)


if __name__ == "__main__":
    restart_like_a_rank()
    for_each(__doc__, [*PEER_EPOCHS], compare)
