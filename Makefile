PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint clean

demo: .venv/installed
	mkdir -p build
	$(BIN)/fasttext-py train data/tickets.csv -o build/tickets.ftz
	$(BIN)/fasttext-py test build/tickets.ftz data/new_tickets.csv --report build/report.html
	echo "I was charged twice for my order" | $(BIN)/fasttext-py predict-prob build/tickets.ftz - 2

test: .venv/installed-dev
	$(BIN)/python -m pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

clean:
	rm -rf .venv build *.egg-info

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
