"""With real DeepSpeed ranks."""

import os
import re
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import torch
from safetensors.torch import load_file

from dialoguebert.data_contracts.config import EncoderConfig, PretrainConfig
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.models.corpus import write_encoded
from dialoguebert.models.objectives import OBJECTIVES
from dialoguebert.models.training.jobs import PretrainJob
from dialoguebert.models.training.launch import launch
from dialoguebert.models.training.placement import Cluster, Local

ONE, TWO = Local(1), Local(2)


@pytest.fixture(scope="module")
def make_job(tokenizer, chats, tmp_path_factory):
    shard = tmp_path_factory.mktemp("corpus") / "0.arrow"
    write_encoded(tokenizer.tokenize(chats).to_arrow(), shard)

    usual = {"steps": 6, "batch_size": 14, "precision": "fp32", "compile": False}
    usual["objectives"] = dict.fromkeys(OBJECTIVES, 1)

    def make_job(dropout=0.0, **settings):
        return PretrainJob(
            seed=0,
            encoder=EncoderConfig(size="tiny", max_tokens=48, dropout=dropout),
            tokenizer=tokenizer.folder,
            start=None,
            scratch=tmp_path_factory.mktemp("scratch"),
            out=tmp_path_factory.mktemp("out"),
            settings=PretrainConfig(**usual | settings),
            shards=[shard],
            skipped=None,
        )

    return make_job


def trained(job, placement=ONE, on_progress=lambda event: None):
    outcome = launch(job, placement, on_progress)
    return load_file(job.out / "model.safetensors") | load_file(job.out / "dialoguebert.safetensors"), outcome


def processes_of(job):
    """Its ranks, their loaders and their launchers."""
    found = psutil.Process().children(recursive=True)
    return [each for each in found if is_alive(each) and str(job.scratch / "job.json") in " ".join(each.cmdline())]


def is_alive(process):
    try:
        return process.status() != "zombie"
    except psutil.NoSuchProcess:
        return False


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


needs_two_ranks = pytest.mark.skipif(torch.cuda.device_count() == 1, reason="two ranks need two GPUs, or none")


def assert_alike(run, reference):
    for reading in (lambda outcome: outcome["history"][-1], lambda outcome: outcome["result"]["validation"]):
        assert reading(run[1])["loss"] == pytest.approx(reading(reference[1])["loss"], abs=2e-4)
    assert run[1]["result"]["tokens"] == reference[1]["result"]["tokens"]
    torch.testing.assert_close(run[0], reference[0], atol=5e-4, rtol=0)


@pytest.fixture(scope="module")
def on_one_rank(make_job):
    return trained(make_job())


@needs_two_ranks
def test_two_ranks_match_one_at_the_same_global_batch(make_job, on_one_rank):
    assert_alike(trained(make_job(), TWO), on_one_rank)


@pytest.fixture(scope="module")
def without_zero(make_job):
    return trained(make_job(optimizer="adamw", accumulation=2, checkpoint_every=4))


@needs_two_ranks
@pytest.mark.parametrize("stage", [1, 2, 3])
def test_each_zero_stage_matches_stage_0_also_when_resumed(make_job, without_zero, stage):
    job = make_job(zero_stage=stage, accumulation=2, checkpoint_every=4)
    unbroken = trained(job, TWO)
    assert_alike(unbroken, without_zero)
    if stage == 3:  # it splits the most
        events = []
        torch.testing.assert_close(trained(job, TWO, events.append)[0], unbroken[0], atol=0, rtol=0)
        assert events[0]["step"] == 4


@pytest.fixture
def two_nodes(tmp_path, monkeypatch):
    """On loopback. The second is reached through an `ssh` that, like the real one, passes on no environment."""
    (tmp_path / "ssh").write_text('#!/bin/sh\nshift 4\ncd /\nenv -i PATH="$PATH" HOME="$HOME" sh -c "$1"\n')
    (tmp_path / "ssh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return Cluster({"127.0.0.1": 1, "second.invalid": 1}, probe.getsockname()[1])


@pytest.mark.skipif(torch.cuda.is_available(), reason="both nodes would take the same GPU")
def test_two_launcher_nodes_train_together(make_job, on_one_rank, two_nodes):
    assert_alike(trained(make_job(), two_nodes), on_one_rank)


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU adds gradients up in no fixed order")
def test_a_run_killed_in_a_step_and_in_a_save_ends_with_the_weights_of_an_unbroken_one(make_job):
    settings = {"dropout": 0.1, "steps": 30, "checkpoint_every": 5}
    job, events = make_job(**settings, loader_workers=1), []
    checkpoints = job.scratch / "checkpoints"

    def kill():
        for process in processes_of(job):
            process.kill()

    with pytest.raises(ChildProcessError, match="was killed"):
        launch(job, ONE, lambda event: event["step"] == 12 and kill())

    def stall_the_next_save(event):
        """A pipe in the place of the file holds the rank in the middle of its write."""
        events.append(event)
        if "history" in event:
            (checkpoints / "partial").mkdir(exist_ok=True)
            os.mkfifo(checkpoints / "partial/mp_rank_00_model_states.pt")

    with ThreadPoolExecutor(1) as background:
        run = background.submit(launch, job, ONE, stall_the_next_save)
        wait_until((checkpoints / "partial/mp_rank_00_model_states.pt").is_fifo)
        with (checkpoints / "partial/mp_rank_00_model_states.pt").open("rb") as half_written:
            assert half_written.read(1000)
            kill()
        with pytest.raises(ChildProcessError, match="was killed"):
            run.result()
    assert events[0]["step"] >= 10

    older, newest = sorted(checkpoints.glob("step-*"))
    with (newest / "mp_rank_00_model_states.pt").open("r+b") as damaged:
        damaged.seek(100_000)
        damaged.write(b"rot")
    events.clear()
    resumed, unbroken = trained(job, on_progress=events.append), trained(make_job(**settings))
    assert events[0]["step"] == int(older.name.removeprefix("step-"))
    assert sorted(path.name for path in checkpoints.iterdir()) == ["step-000000020", "step-000000025"]
    torch.testing.assert_close(resumed[0], unbroken[0], atol=0, rtol=0)
    assert [entry["loss"] for entry in resumed[1]["history"]] == [entry["loss"] for entry in unbroken[1]["history"]]


def test_a_loss_that_is_not_finite_stops_the_run_and_names_a_good_checkpoint(make_job):
    job = make_job(learning_rate=1e4, warmup=50, steps=50, weight_decay=1, checkpoint_every=1, optimizer="lamb")
    with pytest.raises(UserError, match=r"stopped being finite.*last good checkpoint") as raised:
        launch(job, ONE, lambda event: None)
    broken, good = map(int, re.search(r"by step (\d+).*step-(\d+)", str(raised.value)).groups())
    assert good == broken - 1
    assert not list(job.out.iterdir())


def test_bf16_follows_fp32_and_keeps_the_weights_in_fp32(make_job, on_one_rank):
    weights, outcome = trained(make_job(precision="bf16"))
    ours, theirs = (each["result"]["validation"]["loss"] for each in (outcome, on_one_rank[1]))
    assert ours != theirs
    assert ours == pytest.approx(theirs, rel=0.05)
    assert {weight.dtype for weight in weights.values()} == {torch.float32}


@needs_two_ranks
def test_no_rank_loader_or_launcher_outlives_a_killed_parent(make_job, two_nodes):
    job = make_job(steps=10**6, checkpoint_every=2, loader_workers=1)
    script = f"""
import sys
from dialoguebert.models.training import jobs, launch
from dialoguebert.models.training.placement import Cluster, Local
job = jobs.PretrainJob.model_validate_json(sys.argv[1])
placement = {TWO if torch.cuda.is_available() else two_nodes!r}
launch.launch(job, placement, lambda event: event["step"] and print(flush=True))
"""
    with subprocess.Popen([sys.executable, "-c", script, job.model_dump_json()], stdout=subprocess.PIPE) as parent:
        os.read(parent.stdout.fileno(), 1)
        descendants = processes_of(job)
        parent.kill()
    assert len(descendants) >= 4
    wait_until(lambda: not any(map(is_alive, descendants)))


def test_training_and_inference_import_without_prefect_or_polars():
    modules = "dialoguebert.models.model, dialoguebert.models.pretraining, dialoguebert.models.training.loop"
    script = f"import sys; sys.modules.update(prefect=None, polars=None); import {modules}"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
