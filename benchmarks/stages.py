"""Each stage's time and peak memory: `python benchmarks/stages.py CONFIG [--set KEY=VALUE]...`.

It runs the pipeline as a user does, and adds up the resident memory of the flow and its training ranks ten times a
second. Prefect's server is left out.
"""

import json
import subprocess
import sys
import time
from contextlib import suppress
from tempfile import TemporaryFile
from threading import Thread

import psutil


def resident_megabytes(root: psutil.Process) -> int:
    total = 0
    with suppress(psutil.Error):
        ranks = [child for child in root.children() if "dialoguebert.models.training.worker" in child.cmdline()]
        total = sum(process.memory_info().rss for process in (root, *ranks))
    return total >> 20


def measure(arguments: list[str]) -> dict:
    """The run's summary, with `megabytes` on each stage."""
    peaks: dict[str, int] = {}
    peak = 0
    command = [sys.executable, "-m", "dialoguebert", "run", *arguments, "--json"]
    # The summary of many files would fill a pipe, and wait for ever while we read the other.
    with TemporaryFile() as out, subprocess.Popen(command, stdout=out, stderr=subprocess.PIPE, text=True) as run:

        def watch() -> None:
            nonlocal peak
            root = psutil.Process(run.pid)
            while run.poll() is None:
                peak = max(peak, resident_megabytes(root))
                time.sleep(0.1)

        Thread(target=watch, daemon=True).start()
        for line in run.stderr:
            print(line, end="", file=sys.stderr, flush=True)
            name, _, status = line.partition(": ")
            if status.startswith(("ran (", "cached (")):
                peaks[name], peak = max(peak, resident_megabytes(psutil.Process(run.pid))), 0
        run.wait()
        out.seek(0)
        summary = json.load(out)
    for stage in summary["stages"]:
        stage["megabytes"] = peaks.get(stage["name"], 0)
    return summary


if __name__ == "__main__":
    summary = measure(sys.argv[1:])
    for stage in summary["stages"]:
        rate = stage["counts"].get("dialogues_per_second")
        speed = f"  {rate} dialogues/s, {stage['counts']['tokens_per_second']:,.0f} tokens/s" if rate else ""
        print(f"{stage['name']:20} {stage['status']:7} {stage['seconds']:8.1f} s {stage['megabytes']:6} MB{speed}")
    print(json.dumps(summary["metrics"], indent=1))
