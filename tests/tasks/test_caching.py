import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from dialoguebert.data_contracts.errors import UserError
from dialoguebert.tasks.caching import code_version, digests
from dialoguebert.tasks.caching.attempt import Attempt
from dialoguebert.tasks.caching.stage import Stage
from dialoguebert.tasks.caching.store import Store


def write_greeting(build):
    (build.out / "greeting").write_text("hello")
    return {}


@pytest.fixture
def run(tmp_path):
    def run(build=write_greeting, inputs=None, settings=None, **options):
        stage = Stage("greet", build, inputs or {"a.csv": "1"}, settings or {"size": 1})
        return Attempt(Store(tmp_path), **options).run("greet", lambda _: stage)

    return run


def test_a_rerun_says_why(run):
    assert run().reason == "it has no output yet"
    assert run().status == "cached"
    assert run(inputs={"a.csv": "2", "b.csv": "3"}).reason == "a.csv changed, b.csv is new"
    assert run(inputs={"b.csv": "3"}, settings={"size": 2}).reason == "a.csv is gone, size changed"
    assert run(inputs={"moved.csv": "3"}, settings={"size": 2}).status == "cached"
    assert run().status == "cached"
    assert run(force=True).status == "ran"
    assert run(settings={"size": 3}, may_build=False).status == "stale"


@pytest.mark.parametrize("damage", ["flip", "delete", "manifest"])
def test_damaged_output_is_rebuilt_even_if_its_size_and_mtime_are_unchanged(run, damage, monkeypatch):
    monkeypatch.setattr(digests, "SETTLED_NANOSECONDS", 0)
    path = run().artifact.folder / "greeting"
    assert run().status == "cached"
    stat = path.stat()
    time.sleep(0.02)  # one tick of the file system's clock
    if damage == "flip":
        path.write_text("jello")
        os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    elif damage == "delete":
        path.unlink()
    else:
        path.with_name("manifest.json").write_text("{")
    assert run().reason == "its output was damaged"
    assert path.read_text() == "hello"


def test_a_failed_build_leaves_no_output_but_keeps_its_scratch(run, tmp_path):
    def build(build):
        write_greeting(build)
        if not (build.scratch / "checkpoint").exists():
            (build.scratch / "checkpoint").touch()
            raise OSError("No space left on device")
        return {"resumed": True}

    with pytest.raises(OSError, match="No space"):
        run(build)
    assert not list(tmp_path.rglob("greeting"))
    assert run(build).artifact.manifest.counts == {"resumed": True}
    assert not list(tmp_path.rglob("checkpoint"))


def test_the_run_after_a_kill_just_works(tmp_path):
    script = """
import os, sys
from pathlib import Path
from dialoguebert.tasks.caching.stage import Stage
from dialoguebert.tasks.caching.store import Store
def build(build):
    (build.out / sys.argv[2]).touch()
    return os.kill(os.getpid(), 9) if sys.argv[2] == "killed" else {}
print(*Store(Path(sys.argv[1])).make(Stage("s", build, {}), print)[0].manifest.files)
"""
    runs = [
        subprocess.run([sys.executable, "-c", script, tmp_path, name], capture_output=True, check=False)
        for name in ("killed", "whole")
    ]
    assert [(each.returncode, each.stdout) for each in runs] == [(-9, b""), (0, b"whole\n")]


def test_two_runs_at_once_build_once(run):
    def slow(build):
        time.sleep(0.3)
        return write_greeting(build)

    with ThreadPoolExecutor() as pool:
        assert sorted(outcome.status for outcome in pool.map(run, [slow, slow])) == ["cached", "ran"]


def test_a_later_releases_manifest_is_not_overwritten(run):
    path = run().artifact.folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"format": 2}))
    with pytest.raises(UserError, match="Upgrade"):
        run()


def test_the_code_version_follows_imports_and_tables_but_not_comments(tmp_path, monkeypatch):
    monkeypatch.setattr(code_version, "PACKAGE", tmp_path)
    (tmp_path / "sub").mkdir()
    files = {
        "stage.py": "from dialoguebert.sub import helper",
        "sub/__init__.py": "",
        "sub/helper.py": "T = 'dialoguebert.far:X'",
        "far.py": "X = 1",
        "other.py": "",
    }

    def version(**changes):
        code_version.inspect.cache_clear()
        for name, source in files.items():
            (tmp_path / name).write_text(changes.get(name.removesuffix(".py"), source))
        found = code_version.code_version.__wrapped__("dialoguebert.stage")
        code_version.inspect.cache_clear()
        return found

    assert version() == version(far="X  =  1  # why") == version(other="Y = 2") != version(far="X = 2")


def test_a_failed_part_stops_the_others_at_their_next_report(tmp_path):
    def fail(build):
        raise UserError("bad input")

    def endless(build):
        while True:
            build.progress(0, 1, "")

    with pytest.raises(UserError, match="bad input"):
        Attempt(Store(tmp_path)).parts([Stage("part", fail, {"a": "1"}), Stage("part", endless, {"b": "2"})])
