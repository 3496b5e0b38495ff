# Run with `dialoguebert run`. Relative paths start from this file.
# Any setting can be changed for one run: `--set pretrain.steps=100`.

workdir: work            # every stage's output, and the cache

# Raw chat logs to pretrain on: files, folders, globs or fsspec URLs. Leave it empty to fine-tune only.
# `dialoguebert convert logs/ --out check.jsonl` shows how they are read.
corpus: [logs/]

# Needed only for names that are not recognised.
# read:
#   columns: {id: ticket_ref, text: said}
#   roles: {kunde: customer, berater: agent}

# tokenizer:
#   vocab_size: 8000     # a ceiling; new logs do not retrain it

# By default, pretraining starts a `small` one from scratch. Without pretraining, the tasks start from a hub model for
# their language.
encoder:
  # size: small          # from scratch: tiny (2 × 128), small (4 × 256) or base (12 × 768)
  # from: sentence-transformers/all-MiniLM-L6-v2    # or continue from a hub name or folder, with its tokenizer
  max_tokens: 128

pretrain:
  # steps: 2000          # 0 skips pretraining
  batch_size: 64         # dialogues in a step, over all processes
  # incremental: true    # new logs continue the last encoder, which is far quicker
  # hostfile: hosts      # a DeepSpeed hostfile, to train on several machines

# Any names; `kind` defaults to the name. Missing dev and test splits are made from `train`.
tasks:
  intent: {train: labels/intent.jsonl}
  # emotion: {train: labels/emotion.csv}
  # entities: {train: labels/entities.jsonl}
  # response: {train: logs/}    # plain dialogues are enough for this one
