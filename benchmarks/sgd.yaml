# The reference run, sized for half an hour on two cores. Copy it beside the SGD files that docs/benchmarks.md describes.
corpus: [sgd-response.train.jsonl]
encoder: {size: small}
pretrain:
  steps: 500
  processes: 2
  look_ahead: true
  objectives: {mlm: 1, mum: 1, repl_disc: 1, turn_disc: 1, res_sel: 1}
tasks:
  intent: {train: sgd-intent.train.jsonl, dev: sgd-intent.dev.jsonl, epochs: 6}
  response: {train: sgd-response.train.jsonl, dev: sgd-response.dev.jsonl, steps: 500}
