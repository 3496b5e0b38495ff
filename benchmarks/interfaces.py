"""Start-up, time and peak memory through each interface: `python benchmarks/interfaces.py CONFIG TASK LOGS`.

CONFIG is a project that has been run, and LOGS are dialogues that its models were not tuned on. Each figure is a whole
process, on the first dialogue alone and on all of them. Flows use a temporary server, unless PREFECT_API_URL is set.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

PYTHON = "import json, sys, dialoguebert; dialoguebert.load(sys.argv[1]).predict(map(json.loads, open(sys.argv[2])))"
FLOW = "import sys; from dialoguebert.flows.predict import predict; predict(*sys.argv[1:])"
COMMAND = ("-m", "dialoguebert")


def measured(*arguments: object) -> str:
    started, silent = perf_counter(), subprocess.DEVNULL
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=silent, stderr=silent)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return f"{perf_counter() - started:.1f} s, {usage.ru_maxrss >> 10:,} MB"


def main(config: Path, task: str, logs: str, folder: Path) -> None:
    model, one, every, out = config.parent / "work/current" / task, *(folder / f"{n}.jsonl" for n in range(3))
    measured(*COMMAND, "convert", logs, "--out", every)
    one.write_bytes(every.read_bytes().partition(b"\n")[0])
    for name in ("--help", "status", "run --dry-run", "run"):
        print(f"{name}: {measured(*COMMAND, *name.split(), *[config] * (name != '--help'))}", flush=True)
    features = {
        "convert": lambda given: (*COMMAND, "convert", given, "--out", out),
        "anonymize": lambda given: (*COMMAND, "anonymize", given, "--out", out),
        "embed": lambda given: (*COMMAND, "embed", model, given, "--out", out),
        "predict": lambda given: (*COMMAND, "predict", model, given, "--out", out),
        "predict in Python": lambda given: ("-c", PYTHON, model, given),
        "predict as a flow": lambda given: ("-c", FLOW, given, task, out, config),
    }
    for name, arguments in features.items():
        print(f"{name}: one {measured(*arguments(one))}; all {measured(*arguments(every))}", flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), sys.argv[2], sys.argv[3], Path(temporary))
