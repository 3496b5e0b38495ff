"""The encoder, objectives, task heads, batching, training, metrics and inference."""
