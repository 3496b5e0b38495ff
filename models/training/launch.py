"""Runs a job in processes of its own, which give their memory back and never outlive this one."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any

from dialoguebert.data_contracts.errors import UserError
from dialoguebert.models.training.jobs import Job

Event = dict[str, Any]
LOG_TAIL = 3000


def gpu_count() -> int:
    import torch

    return torch.cuda.device_count()


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def rank_environment(rank: int, ranks: int) -> dict[str, str]:
    defaults = {
        "OMP_NUM_THREADS": str(max(1, core_count() // ranks)),
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "TOKENIZERS_PARALLELISM": "false",
        # glibc hands large blocks back to the system, and each step then pays to fault them in again.
        "MALLOC_MMAP_THRESHOLD_": str(2**30),
        "MALLOC_TRIM_THRESHOLD_": str(2**32),
    }
    place = {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": ranks, "LOCAL_SIZE": ranks}
    return defaults | dict(os.environ) | {name: str(value) for name, value in place.items()}


def launch(job: Job, ranks: int, on_progress: Callable[[Event], None]) -> Event:
    """Waits for the job, and returns its last event: its `result` and `history`."""
    job.scratch.mkdir(parents=True, exist_ok=True)
    order = job.scratch / "job.json"
    events: SimpleQueue[Event] = SimpleQueue()

    def listen(rank: int, process: subprocess.Popen[bytes]) -> None:
        for line in process.stdout or ():
            if line.endswith(b"\n"):  # a kill can cut the last one short
                events.put(json.loads(line))
        events.put({"rank": rank, "exit": process.wait()})

    with ExitStack() as cleanup:
        rendezvous = f"file://{cleanup.enter_context(TemporaryDirectory())}/ranks"
        order.write_text(
            json.dumps({"type": type(job).__name__, "job": job.model_dump(mode="json"), "rendezvous": rendezvous})
        )
        for rank in range(ranks):
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "dialoguebert.models.training.worker", order],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=cleanup.enter_context((job.scratch / f"rank-{rank}.log").open("wb")),
                env=rank_environment(rank, ranks),
            )
            cleanup.enter_context(process)
            listener = Thread(target=listen, args=(rank, process), daemon=True)
            listener.start()
            cleanup.callback(listener.join)
            cleanup.callback(process.kill)

        outcome: Event = {}
        while ranks:
            event = events.get()
            if "error" in event:
                raise UserError(event["error"])
            if event.get("exit"):
                log = (job.scratch / f"rank-{event['rank']}.log").read_text(errors="replace")
                raise RuntimeError(f"Rank {event['rank']} ended with status {event['exit']}.\n{log[-LOG_TAIL:]}")
            if "exit" in event:
                ranks -= 1
            elif "result" in event:
                outcome = event
            else:
                on_progress(event)
        return outcome
