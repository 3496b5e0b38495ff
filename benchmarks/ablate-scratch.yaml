# `dialoguebert ablate`, from scratch. Copy it beside the files that public_sets.py writes.
corpus: [sgd-response.train.jsonl]
tokenizer: {vocab_size: 4000}
encoder: {size: tiny}
pretrain: {steps: 500, batch_size: 16, precision: fp32}
tasks:
  intent: {train: sgd-intent.train.jsonl, dev: sgd-intent.dev.jsonl, sample: 100, precision: fp32}
