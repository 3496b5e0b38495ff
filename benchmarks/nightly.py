"""A night's run after a year of exports, beside an empty flow: `python benchmarks/nightly.py DIALOGUES.jsonl`.

Each figure is the median of five whole commands, on one running Prefect server.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from harness import prefect_server, row
from scale import messages, write_json_lines

DAYS, TURNS_A_DAY, REPEATS = 365, 5_000, 5
EMPTY_FLOW = "import prefect; prefect.flow(lambda: None)()"
TRAINING = """
encoder: {size: tiny}
pretrain: {steps: 2}
tasks: {response: {train: logs/0.jsonl, steps: 2}}
"""


def timed(*arguments: object) -> tuple[float, bytes]:
    started = time.perf_counter()
    done = subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - started, done.stdout


def run(project: Path, *overrides: str) -> tuple[float, set[str]]:
    options = [part for each in overrides for part in ("--set", each)]
    seconds, said = timed("-m", "dialoguebert", "run", project / "pipeline.yaml", "--json", *options)
    return seconds, {stage["name"] for stage in json.loads(said)["stages"] if stage["status"] == "ran"}


def compare(source: Path, folder: Path) -> None:
    rows = messages(source, (DAYS + REPEATS) * TURNS_A_DAY)
    days = rows.with_columns(day=rows["dialogue"] * (DAYS + REPEATS) // (rows["dialogue"].max() + 1)).partition_by(
        "day"
    )
    year, alone = folder / "year", folder / "alone"
    for project, size in ((year, DAYS), (alone, 1)):
        (project / "logs").mkdir(parents=True)
        (project / "pipeline.yaml").write_text(f"corpus: logs{TRAINING}")
        for number in range(size):
            write_json_lines(days[number], project / f"logs/{number}.jsonl")
        print(f"The first run on {size} files: {run(project)[0]:.1f} s", flush=True)

    empty, reruns = median(timed("-c", EMPTY_FLOW)[0] for _ in range(REPEATS)), [run(year) for _ in range(REPEATS)]
    assert not any(ran for _, ran in reruns)
    row(f"Rerun on {DAYS} files, with no change", "Seconds", "An empty flow", empty, median(each for each, _ in reruns))
    for project in (year, alone):
        added = []
        for number in range(DAYS, DAYS + REPEATS):
            write_json_lines(days[number], project / f"logs/{number}.jsonl")
            added.append(run(project, "pretrain.steps=0", "tasks={}")[0])
        print(f"Preparing one more file, {project.name}: {median(added):.2f} s", flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as temporary, prefect_server(Path(temporary)):
        compare(Path(sys.argv[1]), Path(temporary))
