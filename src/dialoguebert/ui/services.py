"""Starts the server, the deployments and the worker, and stops them again with all that they started."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from filelock import Timeout

import dialoguebert.flows  # turns analytics off, for the processes below too
from dialoguebert.data_contracts.config_file import parse
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.tasks.caching.atomic import point, replace_file
from dialoguebert.tasks.display import console
from dialoguebert.tasks.reporting import REPORT, REPORTS_LINK
from dialoguebert.ui.home import HOST, PORT_FILE, client_settings, prefect_home, running_port, ui_lock

TEMPLATE = Path(dialoguebert.__file__).with_name("templates") / "prefect.yaml"
LOG_TAIL = 2000
SETTINGS = {
    "PREFECT_SERVER_UI_API_URL": "/api",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_WORKER_QUERY_SECONDS": "2",
    "PREFECT_LOGGING_EXTRA_LOGGERS": "dialoguebert",
}


@dataclass(frozen=True)
class Service:
    name: str
    process: subprocess.Popen[bytes]
    log: Path

    def check(self) -> None:
        if self.process.poll() is not None:
            raise self.failure()

    def failure(self) -> UserError:
        tail = self.log.read_text(errors="replace")[-LOG_TAIL:]
        return UserError(f"Prefect's {self.name} ended with status {self.process.returncode}. From {self.log}:\n{tail}")


def serve(config_path: Path, workdir: Path, port: int) -> None:
    home, project = prefect_home(workdir), config_path.absolute().parent
    deployments = deployments_for(config_path.absolute())
    own = client_settings(workdir, port)
    environment = SETTINGS | dict(os.environ) | own | {"PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui")}
    # A shell's background jobs ignore interrupts, and Prefect's worker can only be stopped by one.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    with ExitStack() as cleanup, suppress(KeyboardInterrupt):

        def start(name: str, *arguments: str) -> Service:
            return cleanup.enter_context(service(name, arguments, home, project, environment))

        try:
            cleanup.enter_context(ui_lock(workdir))
        except Timeout:
            raise UserError(f"This project's UI is running already, on port {running_port(workdir)}.") from None
        require_free(port)
        (workdir / REPORT).mkdir(exist_ok=True)
        point(home / REPORTS_LINK, workdir / REPORT)
        replace_file(home / PORT_FILE, str(port))
        console.print("Starting Prefect…")
        server = start("server", "dialoguebert.ui.server", str(port))
        from dialoguebert.ui.first_steps import set_up  # slow to import, and the server starts meanwhile

        pools = {each["work_pool"]["name"] for each in deployments["deployments"]}
        set_up(own["PREFECT_API_URL"], pools, server.check)
        replace_file(home / "prefect.yaml", yaml.safe_dump(deployments))
        deploy = start("deploy", "prefect", "--no-prompt", "deploy", "--all", "--prefect-file", f"{home}/prefect.yaml")
        workers = [start(f"worker-{pool}", "prefect", "worker", "start", "--pool", pool) for pool in sorted(pools)]
        if deploy.process.wait():
            raise deploy.failure()
        console.print(f"The UI is at http://{HOST}:{port}/deployments. Ctrl-C stops it.")
        while True:
            for each in (server, *workers):
                each.check()
            time.sleep(1)


def deployments_for(config_path: Path) -> dict[str, Any]:
    """The project's prefect.yaml, or the one that `init` writes, with each deployment pointed at this config."""
    path = own if (own := config_path.with_name(TEMPLATE.name)).exists() else TEMPLATE
    found: dict[str, Any] = parse(path.read_bytes(), path)
    try:
        for each in found["deployments"]:
            if not each["work_pool"]["name"]:
                raise KeyError
            if (each.get("parameters") or {}).get("config_path") == "pipeline.yaml":
                each["parameters"]["config_path"] = config_path.name
    except AttributeError, KeyError, TypeError:
        raise UserError(f"{path} must list `deployments`, each with the `name` of a `work_pool`.") from None
    return found


def require_free(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise UserError(f"Port {port} cannot be used ({os.strerror(error.errno or 0)}). Give `--port`.") from None


@contextmanager
def service(
    name: str, arguments: Sequence[str], home: Path, project: Path, environment: Mapping[str, str]
) -> Iterator[Service]:
    """Leaving it closes the keeper's input, and waits. Ctrl-C does not reach it, so the server can go last."""
    command = [sys.executable, "-Pm", "dialoguebert.ui.keeper", sys.executable, "-Pm", *arguments]
    with (
        (log := home / f"{name}.log").open("wb") as file,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=file, stderr=file, cwd=project, env=environment, process_group=0
        ) as process,
    ):
        yield Service(name, process, log)
