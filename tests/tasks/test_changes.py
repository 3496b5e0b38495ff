"""What the data stages do as files come, change and go."""

import os
import shutil
import time
from random import Random

import pyarrow.parquet as pq
import pytest

from chats import dialogue, write_jsonl
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.demo.chats import generate_chats
from dialoguebert.tasks.caching import attempt, digests
from dialoguebert.tasks.stages import anonymize
from projects import DATA, DATA_ONLY, Project


@pytest.fixture
def project(tmp_path):
    project = Project.create(tmp_path / "project", DATA_ONLY)
    assert project.run() == [*DATA, "report"]
    return project


@pytest.mark.parametrize("seed", range(3))
def test_after_any_changes_the_corpus_is_that_of_a_fresh_run_with_the_same_tokenizer(project, tmp_path, seed):
    random, chats, settings = Random(seed), list(generate_chats(30, seed)), {}

    def some():
        return random.choice(sorted(project.folder.glob("logs/**/*.jsonl")))

    def name():
        return project.folder / f"logs/{random.choice(['', 'old/'])}{random.randrange(6)}.jsonl"

    def move():
        (target := name()).parent.mkdir(exist_ok=True)
        some().replace(target)

    def swap():
        one, other = some(), some()
        contents = one.read_bytes(), other.read_bytes()
        other.write_bytes(contents[0])
        one.write_bytes(contents[1])

    changes = [
        lambda: write_jsonl(name(), random.choices(chats, k=8)),
        lambda: write_jsonl(some(), random.choices(chats, k=5)),
        lambda: write_jsonl(name(), [dialogue("the same in two files", id=str(random.randrange(2)))]),
        lambda: len(list(project.folder.glob("logs/**/*.jsonl"))) > 1 and some().unlink(),
        move,
        swap,
        lambda: settings.update({"shard.turns": random.choice([20, 1000])}),
        lambda: settings.update({"anonymize.deny": random.choice(["[]", "[order]"])}),
        lambda: settings.update({"tokenizer.vocab_size": random.choice([520, 600])}),
        lambda: settings.update({"keep.days": random.choice([0, 7])}),
    ]
    for number in range(10):
        for change in random.choices(changes, k=3):
            change()
        overrides = [f"{key}={value}" for key, value in settings.items()]
        project.run(*overrides)
        fresh = Project(project.folder)
        shutil.copytree(project.work / "tokenizer", tmp_path / f"{number}/tokenizer")
        assert "tokenizer" not in fresh.run(*overrides, f"workdir={tmp_path / str(number)}")
        for stage in ("shard", "encode"):
            assert project.contents(stage) == fresh.contents(stage)
            assert project.counts(stage) == fresh.counts(stage)


def test_a_new_file_is_all_that_is_read_or_written(project, monkeypatch):
    monkeypatch.setattr(digests, "SETTLED_NANOSECONDS", 0)
    project.run()
    before = {path.stat().st_ino for stage in ("shard", "encode") for path in project.output(stage).glob("*-*")}
    hashed, real = set(), digests.file_digest
    monkeypatch.setattr(digests, "file_digest", lambda path: hashed.add(path.stat().st_ino) or real(path))
    project.add_log("b", seed=5)
    assert project.run() == ["anonymize", "shard", "encode", "report"]
    assert [project.stages[stage]["parts"] for stage in ("anonymize", "shard", "encode")] == [
        {"ran": 1, "cached": 1}
    ] * 3
    assert before < {path.stat().st_ino for stage in ("shard", "encode") for path in project.output(stage).glob("*-*")}
    assert not hashed & before


def test_the_tokenizer_is_pinned_until_it_is_forced_and_drifts_only_with_new_language(project):
    project.add_log("alike", seed=5, count=100)
    project.run()
    assert abs(project.counts("encode")["drift"]["more_tokens"]) < 10
    write_jsonl(
        project.folder / "logs/alike.jsonl", [dialogue(f"Wo bleibt mein Paket, Nummer {n}?") for n in range(50)]
    )
    assert "tokenizer" not in project.run()
    assert project.counts("encode")["drift"]["more_tokens"] > 20
    assert "drift is +" in (project.work / "report.html").read_text()
    pinned = project.contents("tokenizer")
    project.run(start="tokenizer", force=True)
    assert project.contents("tokenizer") != pinned
    assert project.counts("encode")["drift"] is None


def test_a_newly_denied_word_does_not_live_on_in_the_tokenizer(project):
    assert '"▁order"' in project.contents("tokenizer")["tokenizer.json"].decode()
    project.run("anonymize.deny=[order]")
    assert '"▁order"' not in project.contents("tokenizer")["tokenizer.json"].decode()


@pytest.fixture
def growing(monkeypatch):
    """Makes a file grow while it is read."""

    def grow(path, ending):
        real = anonymize.anonymize_file

        def read(reader, *arguments, **options):
            if reader.input.source.local_path == path:
                with path.open("a") as file:
                    file.write(ending)
            return real(reader, *arguments, **options)

        monkeypatch.setattr(anonymize, "anonymize_file", read)
        return monkeypatch.undo

    return grow


@pytest.mark.parametrize("ending", ['{"turns": [{"text": "hello"}]}\n', '{"turns": [{"te\n' * 50])
def test_a_file_that_changes_while_it_is_read_is_left_for_the_next_run(project, growing, ending):
    project.add_log("b", seed=5)
    settle = growing(project.add_log("c", seed=6), ending)
    project.run()
    assert project.counts("shard")["dialogues"] == 50
    assert [name.rpartition("/")[2] for name in project.counts("anonymize")["postponed"]] == ["c.jsonl"]
    assert "left for the next run" in (project.work / "report.html").read_text()
    settle()
    project.add_log("c", seed=6)
    project.run()
    assert (project.counts("shard")["dialogues"], project.counts("anonymize")["postponed"]) == (60, [])


def test_a_known_file_that_is_being_written_counts_as_it_did_before(project, growing):
    growing(project.add_log("a", seed=0, count=45), "\n")
    assert project.run("keep.days=0") == ["report"]
    assert project.run("keep.days=0") == []
    with pytest.raises(OSError, match="changed while it was read"):
        project.run("anonymize.deny=[order]")


def test_a_dry_run_says_what_would_run_and_leaves_no_trace(project, monkeypatch):
    def state():
        return {path: path.lstat().st_ctime_ns for path in project.work.rglob("*")}

    before, expected = state(), ["anonymize", "shard", "encode", "report"]
    project.add_log("b", seed=5)
    project.run(dry_run=True)
    assert project.having("stale") == expected
    assert project.stages["shard"]["reason"].endswith("b.jsonl is new")
    monkeypatch.setattr(attempt, "REHEARSED_BYTES", 0)
    project.run(dry_run=True)
    assert project.stages["anonymize"]["reason"].endswith("b.jsonl")
    assert project.stages["shard"]["reason"] == "it waits for anonymize"
    assert state() == before
    assert project.run() == expected


def holds(project, marker):
    return any(marker in str(pq.read_table(path)["turns"].to_pylist()) for path in project.work.rglob("*.parquet"))


def test_a_deleted_file_leaves_the_work_folder_and_one_that_is_only_left_out_stays_cached(project):
    path = write_jsonl(project.folder / "logs/b.jsonl", [dialogue("a purple teapot", "an earlier version")])
    project.run()
    write_jsonl(path, [dialogue("a purple teapot")])
    project.run()
    project.run("corpus=logs/a.jsonl")
    assert project.run() == []
    path.unlink()
    project.run(only="anonymize")
    assert holds(project, "teapot")
    project.run()
    assert not holds(project, "teapot")
    assert len(list(project.work.glob("parts/encode/*/"))) == 1


def test_a_run_that_fails_every_night_keeps_what_was_prepared(project):
    (broken := project.folder / "logs/b.jsonl").write_text("not JSON\n" * 9)
    with pytest.raises(UserError, match=r"b\.jsonl"):
        project.run("keep.days=0")
    broken.unlink()
    assert project.run() == []


def test_unused_outputs_go_after_a_week_and_reports_stay(project):
    project.add_log("b", seed=5)
    project.run()
    assert len(list(project.work.glob("shard/*/"))) == 2
    for folder in project.work.rglob("*/"):
        os.utime(folder, (time.time() - 8 * 86400,) * 2)
    assert project.run() == []
    assert [len(list(project.work.glob(f"{name}/*/"))) for name in ("shard", "parts/shard", "report")] == [1, 2, 2]
