"""`evaluate:TASK`: the model's scores on test, with the questions and predictions that gave them."""

from dialoguebert.data_contracts.errors import UserError
from dialoguebert.data_contracts.manifest import Counts
from dialoguebert.models.folders import BASELINES, MEMBERS, TRAINED_ON, WEIGHT_FILES
from dialoguebert.tasks.caching.attempt import Attempt
from dialoguebert.tasks.caching.stage import Artifact, Build, Stage
from dialoguebert.tasks.overlap import with_overlap
from dialoguebert.tasks.source_files import task_sources
from dialoguebert.tasks.splits import split_digest, task_splits
from dialoguebert.tasks.writing import write_dialogues

EVALUATION = "evaluation.json"
LIBRARIES = ("scikit-learn", "tokenizers", "torch", "transformers")


def evaluate(attempt: Attempt, task: str, anonymized: Artifact, model: Artifact) -> Stage:
    def build(build: Build) -> Counts:
        # A run with nothing to do should not wait for torch.
        from dialoguebert.models.evaluation import evaluate_predictions
        from dialoguebert.models.model import Model

        test, loaded = task_splits(anonymized, task)["test"], Model.load(model.folder)
        gold = loaded.kind.questions(test.dialogues)
        predicted = loaded.kind.predict(gold) if len(gold) else gold
        if not (evaluation := evaluate_predictions(loaded.kind, gold, predicted, model.folder)):
            raise UserError(f"The test dialogues of task `{task}` have no labels to score against.")
        evaluation = with_overlap(evaluation, test.fingerprints, model.folder)
        write_dialogues([gold], build.out / "gold.jsonl")
        write_dialogues([predicted], build.out / "predictions.jsonl")
        (build.out / EVALUATION).write_text(evaluation.model_dump_json(indent=1), encoding="utf-8")
        counts = {
            "test": evaluation.scores,
            "test_dialogues": len(gold),
            "test_also_in_train": evaluation.also_in_train,
        }
        return counts | evaluation.model_dump(mode="json", include={"intervals", "baselines", "unseen_labels"})

    inputs = {"the test data": split_digest(anonymized, task, "test"), "the model": model_digest(model)}
    return Stage(f"evaluate:{task}", build, inputs, libraries=LIBRARIES, sources=task_sources(anonymized, task))


def model_digest(model: Artifact) -> str:
    """Of what decides its scores, and not of its timings."""
    return model.digest(*WEIGHT_FILES, f"{MEMBERS}/*", BASELINES, TRAINED_ON, "tokenizer*")
