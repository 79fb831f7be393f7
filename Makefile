PYTHON ?= $(if $(filter Windows_NT,$(OS)),py,python3)
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := .venv/$(SCRIPTS)
EXTRAS := .venvs/extras/$(SCRIPTS)
PEERS := .venvs/peers/$(SCRIPTS)
READY := .venv/.ready
PARALLEL := -n auto --maxprocesses 4 --dist worksteal

.PHONY: setup demo test test-wheel test-platforms test-oldest test-newest test-slow test-llm lint
.PHONY: suite context answers planted-errors video adapter best
.PHONY: docs notebook notebooks simulate locomo weights weights-fast extras peers bench

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) start.py setup

demo notebook: $(READY)
	$(PYTHON) start.py $@

test: $(READY)
	$(BIN)/pytest -q $(PARALLEL) -m "not slow"

test-wheel: $(READY)
	rm -rf dist
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir dist .
	PYTHON=$(PYTHON) .ci/installed.sh dist/*.whl

# Resolves the install from wheels for macOS, Windows and each Python. It runs nothing there.
test-platforms: $(READY)
	$(BIN)/python .ci/wheels.py

# Kills, interrupts and restores stores at length. `make test-slow` has a short run.
simulate: $(READY)
	$(BIN)/python -m tests.deployment.simulation $(ARGS)

# The tests again, on the oldest or the newest dependencies that pyproject.toml admits.
test-oldest: RESOLUTION = lowest-direct
test-newest: RESOLUTION = highest
test-oldest test-newest: $(READY)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venvs/$@
	$(BIN)/uv pip install --quiet --python .venvs/$@ --resolution $(RESOLUTION) -r pyproject.toml --extra dev -e .
	.venvs/$@/bin/pytest -q $(PARALLEL) -m "not slow"

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Writes docs/reference/ from the docstrings.
docs: $(READY)
	$(BIN)/python -m experiments.write_reference

# Runs each notebook again, and saves its outputs.
notebooks: $(READY)
	$(BIN)/python -m experiments.refresh_notebooks

locomo: $(READY)
	$(BIN)/lab run experiments/locomo.yaml --out runs/locomo

# Scores the pipelines on all ten datasets, cross-validated, and the peers on three of them.
suite: $(READY) peers
	$(BIN)/lab run experiments/suite.yaml --out runs/suite
	$(BIN)/lab run experiments/peers.yaml --out runs/peers

# How much of the evidence a context holds, and whether lasting constraints reach it.
context: $(READY)
	$(BIN)/lab run experiments/context.yaml --out runs/context
	$(BIN)/python -m experiments.constraints locomo

LABELLED := locomo beam realtalk qmsum friendsqa temporal prefeval memora lifebench

weights: $(READY)
	$(BIN)/lab fit $(LABELLED) --out lab/ranking/weights.json
	$(BIN)/python -m experiments.abstention

weights-fast: $(READY)
	$(BIN)/lab fit $(LABELLED) --pipeline fast --out lab/ranking/static/weights.json
	$(BIN)/python -m experiments.abstention static

# The targets below need PyTorch, which stays out of .venv.

extras: $(EXTRAS)/.ready

$(EXTRAS)/.ready: pyproject.toml
	$(PYTHON) -m venv .venvs/extras
	$(EXTRAS)/pip install --quiet torch==2.13.0
	$(EXTRAS)/pip install --quiet -e ".[dev,rerank,vision,speech,ocr]" \
		"transformers[serving]" requests piper-tts
	touch $@

peers: $(PEERS)/.ready

$(PEERS)/.ready: experiments/peers/requirements.txt
	$(PYTHON) -m venv .venvs/peers
	$(PEERS)/pip install --quiet -r $<
	touch $@

test-slow: extras peers
	$(EXTRAS)/pytest -q $(PARALLEL) -m slow -k "not real_server"

test-llm: extras
	$(EXTRAS)/python experiments/serve_llm.py $(EXTRAS)/pytest -q -m slow -k real_server

# Fine-tunes the cross-encoder of `best` on what the shipped weights rank, so it follows `weights`.
adapter: extras
	$(EXTRAS)/lab fit locomo beam realtalk qmsum friendsqa temporal prefeval memora lifebench \
		--pipeline best --out lab/models/tuned/shipped.safetensors

best: extras
	$(EXTRAS)/lab run experiments/best.yaml --out runs/best

planted-errors: extras
	$(EXTRAS)/python -m experiments.planted_errors

# A small model answers 200 questions from each memory. Run it again to resume it.
answers: $(READY) extras peers
	LAB_LLM_PORT=8717 $(EXTRAS)/python experiments/serve_llm.py \
		$(BIN)/python -m lab run experiments/answers.yaml --out runs/answers --workers 1

# Builds the recordings from the clips under LAB_DATA, and scores the sources and the samplers.
video: extras
	$(EXTRAS)/python -m experiments.moments.scripted
	$(EXTRAS)/python -m experiments.moments.build 2
	$(EXTRAS)/python -m lab run experiments/video_sources.yaml --out runs/video-sources
	$(EXTRAS)/python -m lab run experiments/video_handheld.yaml --out runs/video-handheld
	$(EXTRAS)/python -m lab run experiments/video_replica.yaml --out runs/video-replica

bench: $(READY) extras peers
	$(BIN)/python -m experiments.bench $(ARGS)
