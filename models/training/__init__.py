"""The one training loop, on DeepSpeed, and the processes that run it."""
