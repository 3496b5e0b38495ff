"""Does sharing one pass cost quality? `python benchmarks/separate_views.py DIALOGUES.jsonl`.

It pretrains twice for the same steps: with one pass for all objectives, and with a pass for each on its own view of the
same dialogues. Both are scored on separate views of the held-out ones.
"""

import os
import sys
from copy import copy
from pathlib import Path
from tempfile import TemporaryDirectory

from dialoguebert.models.pretrainer import Pretrainer
from dialoguebert.models.pretraining import Pretraining
from pretraining_jobs import encode_corpus, job_on, read_dialogues, run


class Views(list):
    token_count = property(lambda self: sum(batch.token_count for _, batch in self))
    dialogue_count = property(lambda self: self[0][1].dialogue_count)


class ViewPretrainer(Pretrainer):
    separate = True

    def only(self, objectives: list) -> Pretrainer:
        view = copy(self)
        view.__class__, view.objectives = Pretrainer, objectives
        return view

    def corrupt(self, share):
        views = [self.only([each]) for each in self.objectives] if self.separate else [self.only(self.objectives)]
        return Views((view, view.corrupt(share)) for view in views)

    def forward(self, views):
        return {name: term for view, batch in views for name, term in view(batch).items()}

    def training_flops(self, views):
        return sum(view.training_flops(batch) for view, batch in views)


class Separate(Pretraining):
    def __init__(self, job):
        super().__init__(job)
        self.module.__class__ = ViewPretrainer


class Shared(Separate):
    def validation_batches(self):
        batches, self.module.separate = super().validation_batches(), False
        return batches


def main(source: Path) -> None:
    os.environ["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parent), *sys.path])  # for the ranks
    with TemporaryDirectory() as temporary:
        corpus = encode_corpus(read_dialogues(source), Path(temporary), vocabulary=4000)
        for program in ("Shared", "Separate"):
            job = job_on(corpus, "tiny", steps=250, batch_size=16)
            result = run(job.model_copy(update={"program": f"separate_views:{program}"}))["result"]
            losses = ", ".join(f"{name} {loss:.2f}" for name, loss in result["validation"]["loss"].items())
            print(f"{program}: {result['teraflops']:.1f} TFLOP; held-out loss {losses}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
