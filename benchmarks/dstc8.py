"""Our defaults beside the DSTC8 paper's systems: `python benchmarks/dstc8.py DATA [SET…] [--keep DIR]`.

Both train from MiniLM for the same minutes. They then predict the same sample of dev, one dialogue at a time, so that
no work is shared between questions. The sample is small because the paper's systems are slow.
"""

import json
from pathlib import Path
from time import perf_counter

import dialoguebert
from dialoguebert.data_contracts.dialogue import from_records
from dialoguebert.tasks.default_encoder import ENGLISH
from harness import for_each, row
from pretraining_jobs import read_dialogues
from public_sets import write_split
from task_quality import command

SETS = ["sgd-response", "irc-response", "irc-threads"]
SYSTEMS = {
    "ours": [],
    "paper": ["recipe=dstc8", "encoder.dropout=0", "finetune.learning_rate=1e-4"],  # its rate is for a wider encoder
}
MINUTES = 2
QUESTIONS, LOGS, LINES = 100, 3, 300


def last_lines(log: dict, count: int) -> dict:
    """Lines whose parents are cut off become context."""
    cut = len(log["turns"]) - count
    turns = [
        turn | {"reply_to": [each - cut for each in turn.get("reply_to", ()) if each >= cut] or None}
        for turn in log["turns"][cut:]
    ]
    return {"turns": turns}


def compare(data: Path, name: str, folder: Path) -> None:
    kind, train = name.partition("-")[2], write_split(data, name, "train", folder)
    dev = read_dialogues(write_split(data, name, "dev", folder))
    sample = [last_lines(log, LINES) for log in dev[:LOGS]] if kind == "threads" else dev[:QUESTIONS]
    tuning = folder / "tuning.jsonl"
    tuning.write_text(json.dumps(last_lines(dev[-1], 20) if kind == "threads" else dev[-1]))
    seconds = {}
    for system, settings in SYSTEMS.items():
        out = folder / f"{name}-{system}"
        settings = [*settings, f"finetune.minutes={MINUTES}", "finetune.keep_best=false"]
        options = [part for each in settings for part in ("--set", each)]
        counts = command(
            "finetune", kind, "--train", train, "--dev", tuning, "--encoder", ENGLISH, "--out", out, *options
        )
        model = dialoguebert.load(out)
        model.predict(read_dialogues(tuning))
        started = perf_counter()
        predicted = [model.predict([each])[0] for each in sample]
        seconds[system] = perf_counter() - started
        scores = model.kind.compare(from_records(sample), from_records(predicted)).scores()
        print(
            f"{name}, {system}: {counts['steps']:,} steps, predicted in {seconds[system]:.1f} s, {scores}", flush=True
        )
    work, peer = ("Disentangle", "DSTC8's pairs") if kind == "threads" else ("Rank", "DSTC8's cross-encoder")
    row(f"{work} `{name}`", "Seconds", peer, seconds["paper"], seconds["ours"])


if __name__ == "__main__":
    for_each(__doc__, SETS, compare)
