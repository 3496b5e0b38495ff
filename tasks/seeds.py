"""Training several times, to see how much of a score is luck, or to join the models."""

import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean, stdev
from typing import Any

import pyarrow.parquet as pq

from dialoguebert.data_contracts.manifest import Counts
from dialoguebert.models.training.jobs import FinetuneJob
from dialoguebert.models.training.placement import Local
from dialoguebert.tasks.caching.stage import Build
from dialoguebert.tasks.training import run_job


def best_of_seeds(job: FinetuneJob, build: Build) -> Counts:
    """Keeps the model that is best on dev, or an ensemble. A retry goes on with the seeds that are not finished."""
    runs = {}
    for number in range(job.settings.seeds):
        scratch = build.scratch / f"seed-{number}"
        out, result = scratch / "model", scratch / "result.json"
        if not result.exists():
            shutil.rmtree(out, ignore_errors=True)
            out.mkdir(parents=True)
            curves = build.curves / scratch.name if build.curves and number else build.curves
            own = job.model_copy(update={"seed": job.seed + number, "scratch": scratch, "out": out})
            counts = run_job(own, Local(), replace(build, out=out, scratch=scratch, curves=curves))
            (partial := result.with_suffix(".partial")).write_text(json.dumps(counts | {"seed": own.seed}))
            partial.replace(result)
        runs[out] = json.loads(result.read_bytes())
    best = max(runs, key=lambda out: list(runs[out]["dev"].values())[:1])
    counts = dict(runs[best])
    if (how := job.settings.ensemble) == "best":
        for path in best.iterdir():
            build.link(path, build.out / path.name)
    else:
        from dialoguebert.models.saving import save_ensemble  # a run with nothing to do should not wait for torch

        members = sorted(runs, key=lambda out: out != best)
        counts |= save_ensemble(members, how, pq.read_table(job.dev), build.out) | {"ensemble": how}
    scored = [run["dev"] for run in runs.values() if run["dev"]]
    return counts | ({"seeds": spread(scored)} if len(scored) > 1 else {})


def spread(runs: Sequence[Mapping[str, float]]) -> dict[str, Any]:
    """Of the headline metric."""
    metric = next(iter(runs[0]))
    scores = [run[metric] for run in runs]
    deviation = round(stdev(scores), 2) if len(scores) > 1 else None
    return {"metric": metric, "mean": round(fmean(scores), 2), "deviation": deviation, "scores": scores}
