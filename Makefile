PYTHON ?= $(or $(shell command -v python$$(cat .python-version)),python3)
DATA ?= $(or $(DIALOGUEBERT_DATA),../shared/data)
BIN := .venv/bin

.PHONY: install demo test bench gpu lint wheel lock

install: .venv/installed

.venv/installed: requirements.lock pyproject.toml
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/dialoguebert demo

# Most tests wait for one core. A file stays in one process, so its models are trained once.
test: install
	OMP_WAIT_POLICY=passive $(BIN)/pytest --numprocesses 2 --dist loadfile

# The speed table, in about two hours on two idle cores. Some of it: `make bench PARTS="encode_speed nightly"`.
bench: install
	$(BIN)/pip install --quiet --constraint requirements.lock --editable ".[bench]"
	$(BIN)/python -c "import en_core_web_lg" 2>/dev/null || $(BIN)/python -m spacy download en_core_web_lg
	$(BIN)/python benchmarks/speed.py $(DATA) $(PARTS)

# The fast path's tests, then pretraining beside its peer: `make gpu DIALOGUES=chats.jsonl`.
gpu: install
	$(BIN)/python -c "import torch; assert torch.cuda.is_available(), 'torch sees no GPU'"
	$(BIN)/pytest tests/models/test_fast_path.py tests/models/test_training.py tests/models/test_kinds_on_gpu.py
	$(BIN)/python benchmarks/pretrain_speed.py $(or $(DIALOGUES),$(error name a JSON Lines file in DIALOGUES))

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Builds the wheel from the sdist, and runs a short demo from it, outside the checkout.
wheel: install
	sh scripts/check_wheel.sh

# Pins the newest versions that pyproject.toml allows.
lock:
	PYTHON=$(PYTHON) sh scripts/lock.sh
