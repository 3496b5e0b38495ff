"""Runs a job in processes of its own, which give their memory back and never outlive this one."""

import errno
import json
import signal
import subprocess
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from threading import Thread
from typing import IO, Any

from dialoguebert.data_contracts.errors import UserError
from dialoguebert.models.training.jobs import EVENT_MARK, Job
from dialoguebert.models.training.placement import Placement

Event = dict[str, Any]
LOG_TAIL = 3000
SECONDS_TO_STOP = 10


def launch(job: Job, placement: Placement, on_progress: Callable[[Event], None]) -> Event:
    """Waits for the job, and returns its last event: its `result` and `history`."""
    job.scratch.mkdir(parents=True, exist_ok=True)
    order = job.scratch / "job.json"
    order.write_text(json.dumps({"type": type(job).__name__, "job": job.model_dump(mode="json")}))
    events: SimpleQueue[Event] = SimpleQueue()

    def listen(number: int, process: subprocess.Popen[bytes], log: IO[bytes]) -> None:
        for line in process.stdout or ():
            if line.startswith(EVENT_MARK) and line.endswith(b"\n"):  # a kill can cut the last one short
                events.put(json.loads(line.removeprefix(EVENT_MARK)))
            else:
                log.write(line)
        events.put({"process": number, "exit": process.wait()})

    with ExitStack() as cleanup:
        commands = placement.commands(order, Path(cleanup.enter_context(TemporaryDirectory())))
        logs = [job.scratch / f"process-{number}.log" for number in range(len(commands))]
        processes: list[subprocess.Popen[bytes]] = []
        for number, command in enumerate(commands):
            log, pipe = cleanup.enter_context(logs[number].open("wb", buffering=0)), subprocess.PIPE
            process = subprocess.Popen(command.arguments, stdin=pipe, stdout=pipe, stderr=log, env=command.environment)
            processes.append(cleanup.enter_context(process))
            listener = Thread(target=listen, args=(number, process, log), daemon=True)
            listener.start()
            cleanup.callback(listener.join)
            cleanup.callback(stop, processes)

        outcome: Event = {}
        running = len(commands)
        while running:
            event = events.get()
            if "error" in event:
                raise UserError(event["error"])
            if event.get("exit") == -signal.SIGKILL:
                message = (
                    f"Training's {commands[event['process']].name} was killed. If memory ran out, lower `batch_size`."
                )
                raise ChildProcessError(errno.ECHILD, message)
            if event.get("exit"):
                name, tail = commands[event["process"]].name, logs[event["process"]].read_text(errors="replace")
                raise RuntimeError(f"Training's {name} ended with status {event['exit']}.\n{tail[-LOG_TAIL:]}")
            if "exit" in event:
                running -= 1
            elif "result" in event:
                outcome = event
            else:
                on_progress(event)
        return outcome


def stop(processes: list[subprocess.Popen[bytes]]) -> None:
    """Closing a process's input ends the ranks behind it, also through ssh and a launcher, which a kill would not."""
    for process in processes:
        if process.stdin:
            process.stdin.close()
    for process in processes:
        with suppress(subprocess.TimeoutExpired):
            process.wait(SECONDS_TO_STOP)
        process.kill()
