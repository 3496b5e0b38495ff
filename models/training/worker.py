"""One rank: `python -m dialoguebert.models.training.worker JOB.json RENDEZVOUS`.

It reports in JSON lines on standard output, and exits as soon as its standard input closes, so that no rank outlives
the process that started it, however that one ends.
"""

import json
import os
import pkgutil
import resource
import socket
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dialoguebert.data_contracts.errors import UserError
from dialoguebert.models.startup import collect_rarely
from dialoguebert.models.training.jobs import EVENT_MARK, JOBS, Job


def exit_with_parent() -> None:
    while os.read(0, 1):
        pass
    os._exit(1)


def read_job(path: Path) -> Job:
    if path.exists():
        order = json.loads(path.read_bytes())
        job = JOBS[order["type"]].model_validate(order["job"])
        if (path := job.start or path).exists():
            return job
    raise UserError(f"{socket.gethostname()} cannot see {path}. All machines must share it, under the same path.")


def run(job: Job, rendezvous: str, report: Callable[[dict[str, Any]], None]) -> None:
    cores = os.process_cpu_count() or 1
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, cores // int(os.environ["LOCAL_SIZE"]))))
    # Imported here so that the parent is already watched during these slow seconds.
    import torch

    from dialoguebert.models.training.engine import join_ranks
    from dialoguebert.models.training.loop import train
    from dialoguebert.models.training.ranks import rank

    join_ranks(rendezvous)
    torch.manual_seed(job.seed)
    program = pkgutil.resolve_name(job.program)(job)
    try:
        weights, progress = train(program, job.scratch / "checkpoints", report)
    except torch.OutOfMemoryError:
        raise UserError("The GPU ran out of memory. Lower `batch_size`, or raise `pretrain.accumulation`.") from None
    if rank() == 0:
        counts = program.finish(weights, job.out)
        totals = {key: sum(entry[key] for entry in progress.history) for key in ("dialogues", "tokens", "seconds")}
        rates = {f"{key}_per_second": round(totals[key] / totals["seconds"], 1) for key in ("dialogues", "tokens")}
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)
        summary = {"steps": progress.step, "tokens": totals["tokens"], **rates, "peak_megabytes_a_rank": peak}
        report({"result": {**summary, "validation": progress.validation, **counts}, "history": progress.history})
    torch.distributed.barrier()


def main() -> None:
    collect_rarely()
    events = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what libraries print goes to the log
    threading.Thread(target=exit_with_parent, daemon=True).start()

    def report(event: dict[str, Any]) -> None:
        if os.environ["RANK"] == "0" or "error" in event:
            events.write(EVENT_MARK + json.dumps(event).encode() + b"\n")
            events.flush()

    try:
        run(read_job(Path(sys.argv[1])), sys.argv[2], report)
    except UserError as error:
        report({"error": str(error)})
        os._exit(1)
    os._exit(0)  # unloading torch takes a second, and everything is written


if __name__ == "__main__":
    main()
