# The reference run, sized for 15 minutes on two cores. Copy it beside the files that public_sets.py writes.
corpus: [sgd-response.train.jsonl]
encoder: {size: small}
pretrain:
  steps: 500
  processes: 2
  look_ahead: true
  objectives: {mlm: 1, mum: 1, repl_disc: 1, turn_disc: 1, res_sel: 1}
