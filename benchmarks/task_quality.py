"""Fine-tunes with the defaults, and scores on raw dev: `python benchmarks/task_quality.py DATA [ROW…] [--keep DIR]`.

DATA holds the public sets as they are published. A row is `SET:KIND[:SETTING=VALUE…]`.
"""

import json
import subprocess
import sys
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

from harness import for_each
from public_sets import write_split

ROWS = [
    *(f"{name}:intent" for name in ("banking77", "clinc150", "sgd-intent", "multidogo")),
    *("meld:emotion", "cped:emotion:finetune.minutes=8", "multidogo:entities", "restaurants8k:entities"),
    "multidogo:entities:anonymize.enabled=false",
    *("sgd-response:response", "irc-response:response", "sgd-outcome:outcome", "irc-threads:threads"),
]
ABSTAIN = "0.02"


class Trained(NamedTuple):
    model: Path
    seconds: float
    """Of the whole command."""
    evaluation: dict


def command(*arguments: object) -> dict:
    return json.loads(subprocess.check_output([sys.executable, "-m", "dialoguebert", *map(str, arguments), "--json"]))


def train_row(data: Path, row: str, folder: Path) -> Trained:
    name, kind, *settings = row.split(":")
    train, dev = (write_split(data, name, split, folder) for split in ("train", "dev"))
    options = [*["--dev", dev] * (name != "banking77"), *(part for each in settings for part in ("--set", each))]
    model, started = folder / row.replace(":", "-"), perf_counter()
    counts = command("finetune", kind, "--train", train, "--out", model, *options)
    trained = Trained(model, perf_counter() - started, command("evaluate", model, dev))
    print(f"{row}: {trained.seconds:.0f} s, {counts['steps']:,} steps, {counts['tokens']:,} tokens")
    show(trained.evaluation)
    if name == "clinc150":
        print(f"with --abstain {ABSTAIN}, and the out-of-scope questions:")
        show(command("evaluate", model, dev, write_split(data, name, "oos_val", folder), "--abstain", ABSTAIN))
    if name == "irc-threads":
        print("on another channel:")
        show(command("evaluate", model, write_split(data, name, "channel-two", folder)))
    return trained


def show(evaluation: dict) -> None:
    for metric, (low, high) in evaluation["intervals"].items():
        beside = ", ".join(f"{name} {scores[metric]}" for name, scores in evaluation["baselines"].items())
        print(f"  {metric} {evaluation[metric]} ({low} to {high}); {beside}")
    print(f"  calibration error {evaluation['calibration_error']}; {evaluation['also_in_train']} in train", flush=True)


if __name__ == "__main__":
    for_each(__doc__, ROWS, train_row)
