#!/usr/bin/env bash
# Installs the package as a user would, and uses it in an empty folder. Arguments go to pip.
set -euo pipefail
work="$(mktemp -d)"
trap 'rm -rf "$work"' EXIT
"${PYTHON:-python3}" -m venv "$work/venv"
"$work/venv/bin/pip" install --quiet "$@"

mkdir "$work/empty"
cd "$work/empty"
unset LAB_DATA OPENAI_API_KEY OPENAI_BASE_URL
export LAB_HOME="$work/home"
"$work/venv/bin/lab" eval sample --pipeline default --out run
test -s run/report.html

# The model is cached by now, so the rest must work with no network.
HF_HUB_OFFLINE=1 "$work/venv/bin/python" - <<'PY'
from lab.extremis import Extremis
from lab.telemem import Memory

with Memory() as memory:
    memory.add("I keep bees on the roof.", user_id="ann")
    assert "bees" in memory.search("Which animals?", user_id="ann")["results"][0]["memory"]
with Extremis() as memory:
    memory.remember("I keep bees on the roof.")
    assert "bees" in memory.recall("Which animals?")[0].memory.content
print("Both APIs work.")
PY
