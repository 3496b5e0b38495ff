"""What the benchmarks share: their command line, the rows of the speed table, and a Prefect server."""

import argparse
import os
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from dialoguebert.models.training.placement import DEFAULTS

HEADING = "| Work | Measure | Peer | Theirs | Ours | Ratio |\n|---|---|---|---|---|---|"


def row(work: str, measure: str, peer: str, theirs: float, ours: float) -> None:
    """A ratio above 1 is in our favour, for a rate and a duration alike."""
    ratio = theirs / ours if measure.lower().startswith(("seconds", "milliseconds")) else ours / theirs
    figures = " | ".join(f"{each:,.{0 if each >= 100 else 1}f}" for each in (theirs, ours))
    print(f"| {work} | {measure} | {peer} | {figures} | {ratio:.{0 if ratio >= 20 else 1}f}× |", flush=True)


def seconds(work: Callable[..., object], *arguments: object, **options: object) -> float:
    started = perf_counter()
    work(*arguments, **options)
    return perf_counter() - started


def restart_like_a_rank() -> None:
    """A peer that trains in this process gets the memory settings of our ranks, which are read at its start."""
    if not DEFAULTS.keys() <= os.environ.keys():
        sys.exit(subprocess.call([sys.executable, "-u", *sys.argv], env=DEFAULTS | dict(os.environ)))


def for_each(description: str, usual: Sequence[str], run: Callable[[Path, str, Path], object]) -> None:
    """Reads `DATA [NAME…] [--keep DIR]`, and calls `run` with the data, each name and a folder to work in."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of the public sets, as they are published")
    parser.add_argument("names", nargs="*", default=usual)
    parser.add_argument("--keep", metavar="DIR", help="an existing folder to leave the sets and models in")
    options = parser.parse_args()
    with nullcontext(options.keep) if options.keep else TemporaryDirectory() as folder:
        for name in options.names:
            run(options.data, name, Path(folder))


@contextmanager
def prefect_server(home: Path) -> Iterator[None]:
    """On loopback. Processes that start within it report to it."""
    import httpx  # the pretraining benchmarks do without it

    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    api = f"http://127.0.0.1:{port}/api"
    os.environ.update(PREFECT_HOME=str(home), PREFECT_API_URL=api, PREFECT_SERVER_ANALYTICS_ENABLED="false")
    command = [sys.executable, "-m", "prefect", "server", "start", "--no-ui", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            httpx.Client(transport=httpx.HTTPTransport(retries=8)).get(f"{api}/health")
            yield
        finally:
            server.terminate()
            del os.environ["PREFECT_API_URL"]
