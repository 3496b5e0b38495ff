"""Each feature through each interface, with start-up and peak memory: `python benchmarks/interfaces.py DATA`.

The models are MiniLM, trained for a few steps. The logs are Taskmaster-4, which no default was tuned on. Each figure is
a whole process, on the first dialogue alone and on all of them; its memory is that of its largest process.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from dialoguebert.tasks.default_encoder import ENGLISH
from harness import prefect_server, row
from public_sets import write_split

CONFIG = f"""
corpus: taskmaster4.train.jsonl
encoder: {{from: {ENGLISH}}}
pretrain: {{steps: 0}}
finetune: {{steps: 5}}
tasks: {{intent: {{train: clinc150.dev.jsonl}}, response: {{train: few.jsonl}}}}
"""
PYTHON = "import json, sys, dialoguebert; dialoguebert.load(sys.argv[1]).predict(map(json.loads, open(sys.argv[2])))"
FLOW = "import sys; from dialoguebert.flows.predict import predict; predict(*sys.argv[1:])"
PEER = "import sys, transformers; transformers.pipeline('text-classification', sys.argv[1])('Where is my parcel?')"
COMMAND = ("-m", "dialoguebert")


def measured(*arguments: object) -> tuple[float, int]:
    """Seconds and megabytes. Linux counts this process's own memory as a floor."""
    started, silent = perf_counter(), subprocess.DEVNULL
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=silent, stderr=silent)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return perf_counter() - started, usage.ru_maxrss >> 10


def show(name: str, *runs: tuple[object, ...]) -> None:
    print(f"{name}: " + "; ".join("{:.1f} s, {:,} MB".format(*measured(*each)) for each in runs), flush=True)


def main(data: Path, folder: Path) -> None:
    config, one, few, out = (folder / name for name in ("pipeline.yaml", "one.jsonl", "few.jsonl", "out.jsonl"))
    logs, labels = write_split(data, "taskmaster4", "train", folder), write_split(data, "clinc150", "dev", folder)
    for path, count in ((one, 1), (few, 200)):
        path.write_bytes(b"".join(logs.read_bytes().splitlines(keepends=True)[:count]))
    config.write_text(CONFIG)
    intent, response = (folder / "work/current" / task for task in ("intent", "response"))
    features = {
        "convert": lambda given: (*COMMAND, "convert", given, "--out", out),
        "anonymize": lambda given: (*COMMAND, "anonymize", given, "--out", out),
        "embed": lambda given: (*COMMAND, "embed", intent, given, "--out", out),
        "suggest": lambda given: (*COMMAND, "suggest", response, given, "--bank", few, "--out", out),
        "predict": lambda given: (*COMMAND, "predict", intent, given, "--out", out),
        "predict in Python": lambda given: ("-c", PYTHON, intent, given),
        "predict as a flow": lambda given: ("-c", FLOW, given, "intent", out, config),
    }
    print(f"--help: {measured(*COMMAND, '--help')[0]:.2f} s")
    with prefect_server(folder / "prefect"):
        for name in ("run", "run", "run --dry-run", "status"):
            show(name, (*COMMAND, *name.split(), config))
        for name, arguments in features.items():
            show(name, arguments(one), arguments(few if name == "suggest" else logs))
    show("run, on a temporary server", (*COMMAND, "run", config))
    show("evaluate", (*COMMAND, "evaluate", intent, labels))
    show("finetune", (*COMMAND, "finetune", "intent", "--train", labels, "--out", folder / "model", "--config", config))
    theirs, ours = (measured(*each)[0] for each in (("-c", PEER, intent), features["predict"](one)))
    row("Start, and predict one dialogue", "Seconds", "`pipeline`", theirs, ours)


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(temporary))
