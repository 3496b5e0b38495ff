"""`promote:TASK`: makes the new model the current one, unless that does better on today's dev data."""

from dialoguebert.data_contracts.config import Config
from dialoguebert.data_contracts.evaluation import Scores
from dialoguebert.data_contracts.manifest import Counts
from dialoguebert.tasks.caching.attempt import Attempt
from dialoguebert.tasks.caching.stage import Artifact, Build, Conclusion, Stage
from dialoguebert.tasks.splits import split_digest, task_splits, train_and_dev
from dialoguebert.tasks.stages.evaluate import LIBRARIES, model_digest
from dialoguebert.tasks.versions import Versions


def promote(attempt: Attempt, config: Config, task: str, anonymized: Artifact, model: Artifact) -> Stage:
    """Only the comparison is cached. Every run acts on it anew, which makes good a kill between the two."""
    versions, settings, digest = Versions(attempt.store, task), config.tasks[task], model_digest(model)
    current = versions.current()
    others = (each for each in versions.history() if each.digest != digest and each.kind == settings.kind)
    rival = next(filter(versions.is_sound, others), None)

    def build(build: Build) -> Counts:
        if not rival:
            return {"dev": model.counts["dev"], "previous": None}
        from dialoguebert.models.model import Model  # a run with nothing to do should not wait for torch

        kind = Model.load(versions.folder(rival.version)).kind
        gold = kind.questions(train_and_dev(task_splits(anonymized, task), settings)[1].dialogues)
        comparison = kind.compare(gold, kind.predict(gold)) if len(gold) else None
        return {"dev": model.counts["dev"], "previous": comparison.scores() if comparison else {}}

    def conclude(compared: Artifact) -> Conclusion:
        def result(verdict: str, version: int | None, *, promoted: bool, change: str = "") -> Conclusion:
            return Conclusion({"promoted": promoted, "verdict": verdict, "current_version": version}, change)

        passes, evidence = judge(compared.counts["dev"], compared.counts["previous"])
        version = current.version if current else None
        if current and current.digest == digest and versions.is_sound(current):
            return result(f"It is the current model, version {version}.", version, promoted=True)
        if versions.mark(digest).exists():
            return result(f"Not promoted, since it was rolled back. Version {version} stays.", version, promoted=False)
        if not passes:
            return result(f"Not promoted: {evidence}. Version {version} stays.", version, promoted=False)
        if attempt.may_build:
            with versions.lock():
                if versions.current() != current:
                    raise OSError(f"Task `{task}` was rolled back during the comparison.")  # the retry compares anew
                version = versions.promote(model, settings.kind, digest).version
        change = "the new model is not the current one"
        return result(f"Promoted to version {version}: {evidence}.", version, promoted=True, change=change)

    inputs = {"the model": digest, "the dev data": split_digest(anonymized, task, "dev")}
    inputs |= {"the model to beat": rival.digest} if rival else {}
    return Stage(f"promote:{task}", build, inputs, libraries=LIBRARIES, conclude=conclude)


def judge(new: Scores, previous: Scores | None) -> tuple[bool, str]:
    """By the headline metric."""
    if previous is None:
        return True, "there was no model to beat"
    if not (new and previous):
        return False, "the dev data has no labels to compare the models on"
    metric = next(iter(new))
    return new[metric] >= previous[metric], f"dev {metric} {new[metric]:.2f}, against {previous[metric]:.2f}"
