"""Runs a command until this process's input closes, then ends it with all that it started.

So nothing outlives `dialoguebert ui`, even if that is killed.
"""

import os
import subprocess
import sys
from contextlib import suppress
from threading import Thread

import psutil

SECONDS_TO_STOP = 15


def stop(root: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        family = [root, *root.children(recursive=True)]
        for end in (psutil.Process.terminate, psutil.Process.kill):
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    end(process)
            _, family = psutil.wait_procs(family, SECONDS_TO_STOP)


def main() -> None:
    child = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL)
    stopping = Thread(target=stop, args=[psutil.Process(child.pid)])

    def watch() -> None:
        os.read(0, 1)
        stopping.start()

    Thread(target=watch, daemon=True).start()
    sys.exit(child.wait())


if __name__ == "__main__":
    main()
