"""One file a stage. Each says what its output depends on and how to build it; none knows of Prefect."""
