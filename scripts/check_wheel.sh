#!/bin/sh
# Installs the wheel into a new environment, which borrows only the dependencies of .venv, and runs a short demo there.
set -eu
checkout=$(pwd)
outside=$(mktemp -d)
trap 'rm -rf "$outside"' EXIT
packages='import sysconfig; print(sysconfig.get_path("purelib"))'

.venv/bin/python -m build --outdir "$outside/dist" . >"$outside/build.log" 2>&1 || { cat "$outside/build.log"; exit 1; }
cd "$outside"
"$checkout/.venv/bin/python" -m venv env
env/bin/pip install --quiet --no-deps dist/*.whl
"$checkout/.venv/bin/python" -c "$packages" >"$(env/bin/python -c "$packages")/dependencies.pth"
env/bin/python -c 'import sys, dialoguebert.flows as flows; assert flows.__file__.startswith(sys.prefix), flows.__file__'

export PREFECT_HOME="$outside/prefect"
env/bin/dialoguebert init project
brief="--set pretrain.steps=20 --set finetune.steps=10"
env/bin/dialoguebert demo $brief
env/bin/dialoguebert demo $brief --json |
    env/bin/python -c 'import json, sys; assert {stage["status"] for stage in json.load(sys.stdin)["stages"]} == {"cached"}'
