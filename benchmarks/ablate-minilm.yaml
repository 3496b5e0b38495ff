# `dialoguebert ablate`, from MiniLM. Copy it beside the files that public_sets.py writes.
corpus: [sgd-response.train.jsonl]
encoder: {from: sentence-transformers/all-MiniLM-L6-v2}
pretrain: {steps: 1100, batch_size: 12}
tasks:
  intent: {train: sgd-intent.train.jsonl, dev: sgd-intent.dev.jsonl, sample: 100, epochs: 8}
ablate: {rows: [all, none, tod-bert]}
