"""The stages, as cached and retryable Prefect tasks, and the data work behind them."""
