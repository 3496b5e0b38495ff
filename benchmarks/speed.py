"""Every speed benchmark, one after another, and then their table: `python benchmarks/speed.py DATA [PART…]`."""

import subprocess
import sys
from pathlib import Path

from harness import HEADING, for_each
from public_sets import write_split

PARTS = {  # the sets whose training split each script takes; with none, it takes DATA
    "anonymize_speed": ["sgd-response", "irc-threads", "multidogo"],
    "encode_speed": ["sgd-response"],
    "pretrain_speed": ["sgd-response"],
    "task_speed": [],
    "dstc8": [],
    "nightly": ["sgd-response"],
    "interfaces": [],
    "scale": ["sgd-response"],
}


def main() -> None:
    rows, failed = [], []

    def run(data: Path, part: str, folder: Path) -> None:
        inputs = [write_split(data, name, "train", folder) for name in PARTS[part]] or [data]
        command = [sys.executable, "-u", Path(__file__).with_name(f"{part}.py"), *inputs]
        print(f"\n{part}.py", flush=True)
        with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as script:
            for line in script.stdout:
                print(line, end="", flush=True)
                rows.extend([line] * line.startswith("| "))
        failed.extend([part] * bool(script.returncode))

    for_each(__doc__, [*PARTS], run)
    print(f"\n{HEADING}\n{''.join(rows)}")
    if failed:
        sys.exit(f"These failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
