"""Time to the same held-out loss: `python benchmarks/optimizers.py DIALOGUES.jsonl [OPTIMIZER:STEPS:RATE…]`.

Every run finishes its own schedule, since a loss that is read before the rate has fallen says little.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from pretraining_jobs import encode_corpus, job_on, read_dialogues, run

RUNS = [
    *(f"adamw:200:{rate}" for rate in (0.002, 0.004)),
    *(f"lamb:200:{rate}" for rate in (0.012, 0.03)),
    *(f"muon:{steps}:0.008" for steps in (100, 200)),
]


def main(source: Path, runs: list[str]) -> None:
    with TemporaryDirectory() as temporary:
        corpus = encode_corpus(read_dialogues(source), Path(temporary), vocabulary=4000)
        for optimizer, steps, rate in (each.split(":") for each in runs):
            job = job_on(corpus, "tiny", optimizer=optimizer, steps=steps, learning_rate=rate, batch_size=16)
            outcome = run(job)
            losses = outcome["result"]["validation"]["loss"]
            loss = sum(weight * losses[name] for name, weight in job.settings.objectives.items())
            seconds = sum(entry["seconds"] for entry in outcome["history"])
            print(f"{optimizer} at {rate}, {steps} steps: held-out loss {loss:.2f} after {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or RUNS)
