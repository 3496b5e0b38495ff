"""Where a project's Prefect keeps its database, and how its clients find it."""

from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

HOST = "127.0.0.1"
PORT_FILE = "port"


def prefect_home(workdir: Path) -> Path:
    return workdir / "prefect"


def ui_lock(workdir: Path) -> BaseFileLock:
    return FileLock(prefect_home(workdir) / ".lock", blocking=False)


def running_port(workdir: Path) -> int | None:
    if not (path := prefect_home(workdir) / PORT_FILE).exists():
        return None
    try:
        with ui_lock(workdir):
            return None  # a kill left the file behind
    except Timeout:
        return int(path.read_text())


def client_settings(workdir: Path, port: int) -> dict[str, str]:
    return {"PREFECT_HOME": str(prefect_home(workdir)), "PREFECT_API_URL": f"http://{HOST}:{port}/api"}
