"""With real DeepSpeed ranks."""

import os
import subprocess
import sys
import time

import psutil
import pytest
import torch
from safetensors.torch import load_file

from dialoguebert.data_contracts.config import EncoderConfig, PretrainConfig
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.models.corpus import write_encoded
from dialoguebert.models.training.jobs import PretrainJob
from dialoguebert.models.training.launch import launch


@pytest.fixture(scope="module")
def make_job(tokenizer, chats, tmp_path_factory):
    shard = tmp_path_factory.mktemp("corpus") / "0.arrow"
    write_encoded(tokenizer.tokenize(chats).to_arrow(), shard)

    def make_job(dropout=0.0, **settings):
        return PretrainJob(
            seed=0,
            encoder=EncoderConfig(size="tiny", max_tokens=48, dropout=dropout),
            tokenizer=tokenizer.folder,
            start=None,
            scratch=tmp_path_factory.mktemp("scratch"),
            out=tmp_path_factory.mktemp("out"),
            settings=PretrainConfig(**{"steps": 6, "batch_size": 12, "precision": "fp32", **settings}),
            shards=[shard],
            skipped=None,
        )

    return make_job


def trained(job, ranks=1, on_progress=lambda event: None):
    outcome = launch(job, ranks, on_progress)
    return load_file(job.out / "model.safetensors") | load_file(job.out / "dialoguebert.safetensors"), outcome


def ranks_of(job):
    order = str(job.scratch / "job.json")
    return [
        each
        for each in psutil.Process().children(recursive=True)
        if each.status() != "zombie" and order in each.cmdline()
    ]


needs_two_ranks = pytest.mark.skipif(torch.cuda.device_count() == 1, reason="two ranks need two GPUs, or none")


def assert_alike(run, reference):
    assert run[1]["history"][-1]["loss"] == pytest.approx(reference[1]["history"][-1]["loss"], abs=1e-4)
    assert run[1]["result"]["tokens"] == reference[1]["result"]["tokens"]
    torch.testing.assert_close(run[0], reference[0], atol=5e-4, rtol=0)


@needs_two_ranks
def test_two_ranks_match_one_at_the_same_global_batch(make_job):
    assert_alike(trained(make_job(), ranks=2), trained(make_job()))


@pytest.fixture(scope="module")
def without_zero(make_job):
    return trained(make_job(optimizer="adamw", accumulation=2, checkpoint_every=4))


@needs_two_ranks
@pytest.mark.parametrize("stage", [1, 2, 3])
def test_each_zero_stage_matches_stage_0(make_job, without_zero, stage):
    assert_alike(trained(make_job(zero_stage=stage, accumulation=2, checkpoint_every=4), ranks=2), without_zero)


def test_a_killed_run_resumes_and_ends_with_the_weights_of_an_unbroken_one(make_job):
    job, events = make_job(dropout=0.1, steps=24, checkpoint_every=5), []

    def kill(event):
        if event["step"] == 10:
            ranks_of(job)[0].kill()

    with pytest.raises(RuntimeError, match="status -9"):
        launch(job, 1, kill)
    resumed, _ = trained(job, on_progress=events.append)
    assert events[0]["step"] >= 10
    assert len(list(job.scratch.glob("checkpoints/step-*"))) == 2
    torch.testing.assert_close(resumed, trained(make_job(dropout=0.1, steps=24))[0], atol=0, rtol=0)


def test_a_loss_that_is_not_finite_stops_the_run(make_job):
    job = make_job(learning_rate=1e30, checkpoint_every=1)
    with pytest.raises(UserError, match=r"stopped being finite.*last good checkpoint"):
        launch(job, 1, lambda event: None)
    assert not list(job.out.iterdir())


def test_no_rank_outlives_a_killed_parent(make_job):
    job = make_job(steps=10**6)
    script = (
        "import sys; from dialoguebert.models.training import jobs, launch;"
        "launch.launch(jobs.PretrainJob.model_validate_json(sys.argv[1]), 1, lambda event: print(flush=True))"
    )
    with subprocess.Popen([sys.executable, "-c", script, job.model_dump_json()], stdout=subprocess.PIPE) as parent:
        os.read(parent.stdout.fileno(), 1)
        (rank,) = ranks_of(job)
        parent.kill()
    deadline = time.monotonic() + 30
    while rank.is_running() and rank.status() != "zombie":
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_training_and_inference_import_without_prefect_or_polars():
    modules = "dialoguebert.models.model, dialoguebert.models.pretraining, dialoguebert.models.training.loop"
    script = f"import sys; sys.modules.update(prefect=None, polars=None); import {modules}"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
