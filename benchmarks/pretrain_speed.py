"""Pretraining beside the stock TOD-BERT recipe: `python benchmarks/pretrain_speed.py DIALOGUES.jsonl [CASE…]`.

It uses one GPU if there is one. Both sides train the same BERT on the same dialogues, cut at the same turns, with the
same precision, no dropout and AdamW. We train five objectives and the peer two.

A case is `SIZE:CORPUS[:VARIANT…]`. The corpus is `mixed` or `full` in length, with our BPE of 8,000 tokens; or `bert`,
which is mixed, with the 30,522 tokens that TOD-BERT itself has. Each variant is one more run of ours.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ["CUDA_VISIBLE_DEVICES"] = os.environ.get("CUDA_VISIBLE_DEVICES", "0").partition(",")[0]

import torch

import tod_bert
from dialoguebert.models.hardware import uses_bf16
from dialoguebert.models.training.jobs import PretrainJob
from harness import restart_like_a_rank, row
from pretraining_jobs import encode_corpus, job_on, read_dialogues, run

ON_GPU = torch.cuda.is_available()
# Dialogues in a batch, the steps that warm up or compile, and the steps that are timed.
SCHEDULES = {"small": (1024, 20, 60), "base": (256, 20, 60)} if ON_GPU else {"small": (64, 10, 20), "base": (16, 5, 10)}
BERT_VOCABULARY = "google/bert_uncased_L-2_H-128_A-2"
ALIKE = {"look_ahead": True, "optimizer": "adamw"}
VARIANTS = {"defaults": {}, "compiled": ALIKE | {"compile": True}, "two-ranks": ALIKE | {"processes": 2}}
CPU_CASES = ["small:mixed:compiled", "base:mixed"]
CASES = ["small:mixed", "base:mixed:defaults", "small:full", "base:full"] if ON_GPU else CPU_CASES
CORPORA = {"mixed": "mixed lengths", "full": "full length", "bert": "BERT's vocabulary"}
JOINED = 40
"""Dialogues that make one of full length, which is nearly always cut where its window is full."""


def matrix_flops_per_second() -> float:
    side, device = (8192, "cuda") if ON_GPU else (2048, "cpu")
    dtype = torch.bfloat16 if uses_bf16("auto", device) else torch.float32
    matrix, times = torch.randn(side, side, device=device, dtype=dtype), []
    for _ in range(10):
        started = tod_bert.now()
        matrix @ matrix
        times.append(tod_bert.now() - started)
    return 2 * side**3 / min(times)


def our_rates(job: PretrainJob, untimed_steps: int) -> tuple[float, float]:
    """Tokens and FLOPs a second."""
    outcome = run(job)
    timed = [entry for entry in outcome["history"] if entry["step"] > untimed_steps]
    tokens = sum(entry["tokens"] for entry in timed) / sum(entry["seconds"] for entry in timed)
    return tokens, tokens * outcome["result"]["teraflops"] * 1e12 / outcome["result"]["tokens"]


def corpus_of(kind: str, dialogues: list[dict], folder: Path) -> Path:
    if kind == "full":
        groups = [dialogues[first : first + JOINED] for first in range(0, len(dialogues), JOINED)]
        dialogues = [group[0] | {"turns": [turn for each in group for turn in each["turns"]]} for group in groups]
    return encode_corpus(dialogues, folder, BERT_VOCABULARY if kind == "bert" else 8000)


def main(source: Path, cases: list[str]) -> None:
    dialogues, peak = read_dialogues(source), matrix_flops_per_second()
    print(f"{torch.cuda.get_device_name() if ON_GPU else 'CPU'}: {peak / 1e9:,.0f} GFLOPS in a matrix product")
    for size, kind, *variants in (case.split(":") for case in cases):
        with TemporaryDirectory() as temporary:
            corpus, (batch_size, untimed, timed) = corpus_of(kind, dialogues, Path(temporary)), SCHEDULES[size]
            schedule = {"batch_size": batch_size, "steps": untimed + timed, "validation": 0}
            alike = job_on(corpus, size, **schedule, **ALIKE)
            theirs = tod_bert.tokens_per_second(alike, untimed)
            torch.cuda.empty_cache()
            jobs = {"": alike} | {name: job_on(corpus, size, **schedule, **VARIANTS[name]) for name in variants}
            for name, job in jobs.items():
                tokens, flops = our_rates(job, untimed)
                work = f"Pretrain `{size}`, {CORPORA[kind]}" + f" ({name})" * bool(name)
                row(work, "Tokens a second", "TOD-BERT", theirs, tokens)
                print(f"  {flops / peak:.0%} of the matrix rate")


if __name__ == "__main__":
    restart_like_a_rank()
    main(Path(sys.argv[1]), sys.argv[2:] or CASES)
