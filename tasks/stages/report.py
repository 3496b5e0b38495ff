"""`report`: the run on one page. It quotes only what the other stages stored, which is anonymised."""

from collections.abc import Mapping, Sequence
from typing import Any

from dialoguebert.data_contracts.config import Config
from dialoguebert.data_contracts.evaluation import Evaluation
from dialoguebert.data_contracts.manifest import Counts, digest_of, now
from dialoguebert.tasks.caching.atomic import point
from dialoguebert.tasks.caching.attempt import Attempt, Outcome
from dialoguebert.tasks.caching.stage import Artifact, Build, Conclusion, Stage
from dialoguebert.tasks.history import read_history
from dialoguebert.tasks.remarks import remarks
from dialoguebert.tasks.reporting import PAGE, TEMPLATES
from dialoguebert.tasks.reporting.curves import loss_curves
from dialoguebert.tasks.source_files import sources_in
from dialoguebert.tasks.stages.evaluate import EVALUATION


def report(attempt: Attempt, config: Config, outcomes: Sequence[Outcome]) -> Stage:
    """A run that changes nothing keeps the page of the run before."""
    outputs = {outcome.name: outcome.artifact for outcome in outcomes if outcome.artifact}

    def build(build: Build) -> Counts:
        page = TEMPLATES.get_template(PAGE).render(
            project=config.workdir.parent.name,
            written=now().astimezone(),
            anonymised=config.anonymize.enabled,
            outcomes=outcomes,
            counts={name: output.counts for name, output in outputs.items()},
            tokenizer=outputs.get("tokenizer"),
            pretraining=loss_curves(read_history(outputs["pretrain"].folder)) if "pretrain" in outputs else None,
            tasks=[task_section(name, outputs) for name in config.tasks if f"finetune:{name}" in outputs],
        )
        (build.out / PAGE).write_text(page, encoding="utf-8")
        return {}

    def conclude(page: Artifact) -> Conclusion:
        if attempt.may_build:
            point(config.workdir / PAGE, page.folder / PAGE)
        return Conclusion({})

    results = {
        name: [output.folder.name, str(output.manifest.made), *map(output.counts.get, ("current_version", "postponed"))]
        for name, output in outputs.items()
    }
    stages = [[outcome.name, outcome.reason if outcome.status == "failed" else ""] for outcome in outcomes]
    inputs = {"the results": digest_of([stages, results])}
    quoted = sources_in(outputs["anonymize"], "tasks/") if "anonymize" in outputs else {}
    return Stage("report", build, inputs, sources=quoted, conclude=conclude)


def task_section(name: str, outputs: Mapping[str, Artifact]) -> dict[str, Any]:
    model, tested, promoted = (outputs.get(f"{step}:{name}") for step in ("finetune", "evaluate", "promote"))
    assert model
    return {
        "name": name,
        "trained": model.counts,
        "curves": loss_curves(read_history(model.folder)),
        "test": tested and Evaluation.model_validate_json((tested.folder / EVALUATION).read_bytes()),
        "promotion": promoted and promoted.counts,
        "remarks": dict.fromkeys(note for each in (model, tested) if each for note in remarks(each.counts)),
    }
