"""`pretrain` with `incremental`: goes on from the last encoder, on the dialogues that are new and some that are not."""

import math
from dataclasses import replace

import numpy as np

from dialoguebert.data_contracts.config import Config
from dialoguebert.data_contracts.manifest import Counts, Manifest
from dialoguebert.data_contracts.ragged import Hashes
from dialoguebert.models.folders import WEIGHT_FILES
from dialoguebert.models.training.jobs import PretrainJob
from dialoguebert.tasks.caching.attempt import Attempt
from dialoguebert.tasks.caching.stage import Artifact, Build, Stage
from dialoguebert.tasks.fingerprints import map_fingerprints
from dialoguebert.tasks.stages.pretrain import SKIPPED, held_out, pretrain, skip_list

LEARNED = "learned.npy"
"""The fingerprints of all that an encoder and its ancestors were trained on."""
PARENT = "the parent encoder"
DATA = ("the corpus", "the skip list")


def incremental(
    attempt: Attempt, config: Config, anonymized: Artifact, shards: Artifact, tokenizer: Artifact, encoded: Artifact
) -> Stage:
    data = (anonymized, shards, tokenizer, encoded)
    skipped = attempt.part(skip_list(config, anonymized, shards))

    def stage(parent: Artifact | None, mix: Artifact | None) -> Stage:
        def amend(job: PretrainJob) -> PretrainJob:
            if not (parent and mix):
                return job
            settings = job.settings.model_copy(update={"steps": mix.counts["steps"]})
            return job.model_copy(
                update={"start": parent.folder, "skipped": mix.folder / SKIPPED, "settings": settings}
            )

        plain = pretrain(attempt, config, *data, amend=amend)

        def build(build: Build) -> Counts:
            counts = plain.build(build)
            trained = np.delete(hashes(shards), np.load((mix or skipped).folder / SKIPPED))
            np.save(build.out / LEARNED, np.union1d(trained, np.load(parent.folder / LEARNED) if parent else trained))
            return counts | (mix.counts if mix else {}) | {"parent": parent and parent.folder.name}

        own = replace(plain, build=build, modules=[*plain.modules, pretrain.__module__])
        if not parent:
            return own
        known = {
            digest for each in parent.manifest.lineage if each.stage == "pretrain" for digest in each.sources.values()
        }
        new = {place: digest for place, digest in own.sources.items() if digest not in known}
        return replace(own, inputs={**own.inputs, PARENT: parent.digest(*WEIGHT_FILES)}, sources=new, parents=[parent])

    fresh, latest = stage(None, None), attempt.store.latest("pretrain")
    if attempt.force or not latest or not continues(latest, fresh):
        return fresh
    if not (parent := attempt.store.open(attempt.store.home("pretrain") / latest.recipe.key)):
        return fresh
    if all(latest.recipe.inputs[name] == fresh.inputs[name] for name in DATA):
        same = replace(fresh, inputs=latest.recipe.inputs)
        return same if same.recipe.key == latest.recipe.key else fresh
    mix = attempt.part(mixture(config, anonymized, shards, skipped, parent))
    return stage(parent, mix) if mix.counts else fresh


def continues(latest: Manifest, fresh: Stage) -> bool:
    """Whether nothing but the data, or the version of the code, differs."""
    inputs = latest.recipe.inputs
    same_start = all(inputs.get(name) == digest for name, digest in fresh.inputs.items() if name not in DATA)
    return same_start and latest.recipe.settings == fresh.settings and LEARNED in latest.files


def hashes(shards: Artifact) -> Hashes:
    return np.concatenate([map_fingerprints(path)["whole"].to_numpy() for path in shards.paths("*.arrow")])


def mixture(config: Config, anonymized: Artifact, shards: Artifact, skipped: Artifact, parent: Artifact) -> Stage:
    """A skip list that leaves the new dialogues and a sample of the old. It has no counts if the parent will not do."""
    settings = config.pretrain

    def build(build: Build) -> Counts:
        corpus, learned, skip = hashes(shards), np.load(parent.folder / LEARNED), np.load(skipped.folder / SKIPPED)
        kept = np.delete(np.arange(len(corpus)), skip)
        is_old = np.isin(corpus[kept], learned)
        forbidden = np.append(np.setdiff1d(corpus[skip], corpus[kept]), held_out(config, anonymized)["whole"])
        if is_old.all() or np.isin(forbidden, learned).any():  # nothing new, or it has seen what is now dev or test
            return {}
        new, old = kept[~is_old], kept[is_old]
        count = min(len(old), round(len(new) * settings.replay / (1 - settings.replay)))
        chosen = np.append(new, np.random.default_rng([config.seed, len(learned)]).choice(old, count, replace=False))
        np.save(build.out / SKIPPED, np.delete(np.arange(len(corpus)), chosen))
        # A dialogue gets as many passes as in a training from the start.
        steps = math.ceil(settings.steps_over(len(kept)) * len(chosen) / len(kept))
        return {"new_dialogues": len(new), "replayed_dialogues": count, "steps": steps}

    inputs = {**skip_list(config, anonymized, shards).inputs, PARENT: parent.digest(LEARNED)}
    return Stage("parts:mixture", build, inputs, settings.keyed("pretrain") | {"seed": config.seed}, ["numpy"])
