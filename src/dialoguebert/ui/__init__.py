"""`dialoguebert ui`: a Prefect server and a worker for one project, on loopback."""
