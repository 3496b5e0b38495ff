#!/bin/sh
# Rewrites requirements.lock from a fresh install.
set -eu
fresh=$(mktemp -d)
trap 'rm -rf "$fresh"' EXIT
"${PYTHON:-python3}" -m venv "$fresh"
"$fresh/bin/pip" install --quiet ".[dev]"
{
    echo "# The versions that the tests pass with, used as pip constraints. \`make lock\` rewrites this file."
    "$fresh/bin/pip" list --format=freeze --exclude dialoguebert --exclude pip --exclude setuptools
} >requirements.lock
