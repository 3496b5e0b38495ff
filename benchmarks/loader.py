"""One loader worker, on ever larger corpora: `python benchmarks/loader.py DIALOGUES.jsonl`.

It reads, corrupts and packs one of eight ranks' share of each batch, and pickles it as a worker must. Its memory leaves
out the mapped shards, whose pages the system drops when it needs them.
"""

import pickle
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from unittest.mock import patch

import psutil

from dialoguebert.models.pretraining import Pretraining
from pretraining_jobs import SHARD, encode_corpus, job_on, read_dialogues

RANKS, SHARE, BATCHES = 8, 256, 100


def measure(corpus: Path, shards: list[Path]) -> str:
    program = Pretraining(job_on(corpus, "tiny", batch_size=RANKS * SHARE).model_copy(update={"shards": shards}))
    with patch("dialoguebert.models.pretraining.rank_count", lambda: RANKS):
        started = perf_counter()
        for number in range(BATCHES):
            pickle.dumps(program.batch(number))
        rate = BATCHES * SHARE / (perf_counter() - started)
    memory = psutil.Process().memory_info()
    return f"{len(program.corpus):,} dialogues: {rate:,.0f} a second, {(memory.rss - memory.shared) >> 20} MB"


def main(source: Path) -> None:
    with TemporaryDirectory() as temporary:
        corpus = encode_corpus(read_dialogues(source), Path(temporary), vocabulary=8000)
        shards = [Path(shutil.copy(corpus / SHARD, corpus / f"{copy}.arrow")) for copy in range(300)]
        for count in (1, 10, 300):
            with ProcessPoolExecutor(1) as fresh:
                print(fresh.submit(measure, corpus, shards[:count]).result())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
