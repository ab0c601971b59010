PYTHON ?= python3
BIN := .venv/bin
DEMO := outputs/demo_$(shell date +%F_%H-%M-%S)

.PHONY: install demo test lint

install: .venv/installed

.venv/installed: requirements.txt setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

demo: install
	@echo "Training on generated videos of figures that jump, kick, sidestep and wave."
	$(BIN)/python -m src.train output=$(DEMO)/run
	@echo; echo "Generating four new videos, and finding the actions in them."
	$(BIN)/python -m src.check dataset.seed=1 dataset.train_videos=3 dataset.test_videos=1 save_videos=true output=$(DEMO)/new
	$(BIN)/python -m src.predict checkpoint=$(DEMO)/run/model.ckpt input=$(DEMO)/new/videos output=$(DEMO)/found
	@echo; echo "Play the videos in $(DEMO)/found. For the tubecnn command: source $(BIN)/activate"

test: install
	$(BIN)/python -m pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=src $(BIN)/lint-imports
