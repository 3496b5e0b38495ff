"""After any fault, the next run gives what an undisturbed one does."""

import json
import os
import shutil
import signal
import subprocess
import sys

import httpx
import pytest

from projects import DATA, DATA_ONLY, ONE_TASK, Project, all_ended, eventually, free_port, ranks_of

CONFIG = ONE_TASK.replace("steps: 4, batch_size: 4}", "steps: 30, batch_size: 4, checkpoint_every: 2}").replace(
    "tasks: {intent: {train: labels/intent.jsonl,", "tasks: {response: {train: logs,"
)
RUN = """
import json, os, sys
from pathlib import Path
from dialoguebert.tasks import versions
from dialoguebert.tasks.caching import store
from projects import Project

def dying(real, is_due):
    return lambda *arguments: os.kill(os.getpid(), 9) if is_due(*arguments) else real(*arguments)

victim = sys.argv[2]
store.seal = dying(store.seal, lambda stage, *_: stage.name == victim)  # all is written, and nothing is in place
versions.point = dying(versions.point, lambda *_: victim == "the link")
print(json.dumps(Project(Path(sys.argv[1])).run()))
"""


def start(project, victim=""):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.Popen(
        [sys.executable, "-c", RUN, project.folder, victim], stdout=subprocess.PIPE, env=environment
    )


def results(project):
    assert project.run() == []
    weights = [project.work / "current/response/model.safetensors", project.output("pretrain") / "model.safetensors"]
    return [*map(project.contents, DATA[1:]), *(path.read_bytes() for path in weights), project.summary["metrics"]]


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("undisturbed"), CONFIG)
    project.run()
    return results(project)


def test_a_kill_in_each_stage_and_a_damaged_checkpoint_change_nothing(undisturbed, tmp_path):
    project = Project.create(tmp_path, CONFIG)
    for victim in ("parts:anonymize", "anonymize", "parts:shard", "shard", "tokenizer", "parts:encode", "encode"):
        with start(project, victim) as run:
            assert run.wait() == -signal.SIGKILL

    def checkpoints():
        return sorted(project.work.glob("pretrain/.*/scratch/checkpoints/step-*"))

    with start(project) as run:
        eventually(lambda: len(checkpoints()) >= 2)
        ranks = ranks_of(run)
        run.kill()
    assert ranks
    eventually(lambda: all_ended(ranks))
    for path in checkpoints()[-1].glob("*.pt"):
        os.truncate(path, 1000)

    for victim in ("negatives:response", "finetune:response", "evaluate:response", "the link", "report"):
        with start(project, victim) as run:
            assert run.wait() == -signal.SIGKILL
        assert (project.work / "current/response").exists() == (victim == "report")
    assert project.run() == ["report"]
    assert results(project) == undisturbed


def test_of_two_runs_on_one_work_folder_one_waits_and_finds_all_done(tmp_path):
    project = Project.create(tmp_path, DATA_ONLY)
    with start(project) as one, start(project) as other:
        assert sorted(json.loads(run.stdout.read()) for run in (one, other)) == [[], [*DATA, "report"]]


@pytest.fixture
def small_disk(tmp_path):
    (folder := tmp_path / "work").mkdir()

    def resize(kilobytes):
        return subprocess.run(["mount", "-o", f"remount,size={kilobytes}k", folder], check=True)

    if subprocess.run(["mount", "-t", "tmpfs", "tmpfs", folder], capture_output=True, check=False).returncode:
        pytest.skip("mounting a small disk needs root")
    yield resize
    subprocess.run(["umount", "--lazy", folder], check=True)


def test_a_disk_that_fills_at_any_point_loses_nothing(undisturbed, small_disk, tmp_path):
    project, failures = Project.create(tmp_path, DATA_ONLY), 0
    for kilobytes in range(4, 2000, 8):
        small_disk(kilobytes)
        try:
            project.run()
            break
        except OSError:
            failures += 1
    assert failures > 10
    assert [*map(project.contents, DATA[1:])] == undisturbed[:3]

    project.path.write_text(CONFIG)
    small_disk(shutil.disk_usage(project.work).used // 1024 + 1000)
    with pytest.raises(OSError, match="No space left"):
        project.run()
    small_disk(500_000)
    project.run()
    assert results(project) == undisturbed


def test_a_run_outlasts_a_restart_of_its_server(undisturbed, tmp_path):
    project, port = Project.create(tmp_path, CONFIG), free_port()
    api = f"http://127.0.0.1:{port}/api"
    environment = os.environ | {"PREFECT_HOME": str(tmp_path / "prefect"), "PREFECT_API_URL": api}

    def answers():
        try:
            return httpx.get(f"{api}/health").is_success
        except httpx.TransportError:
            return False

    def python(*arguments):
        return subprocess.Popen([sys.executable, "-m", *arguments], env=environment, cwd=tmp_path)

    serve = ("prefect", "server", "start", "--no-ui", "--port", str(port))
    processes = [python(*serve)]
    try:
        eventually(answers)
        processes.append(run := python("dialoguebert", "run"))
        eventually(lambda: ranks_of(run))
        processes[0].kill()
        processes[0].wait()
        processes.append(python(*serve))
        assert run.wait() == 0
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert results(project) == undisturbed
