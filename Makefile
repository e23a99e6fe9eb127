PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-spark-3.5 lint clean

demo: .venv/installed
	mkdir -p build
	$(BIN)/fasttext-py train data/tickets.csv -o build/tickets.ftz
	$(BIN)/fasttext-py test build/tickets.ftz data/new_tickets.csv --report build/report.html
	echo "I was charged twice for my order" | $(BIN)/fasttext-py predict-prob build/tickets.ftz - 2

test: .venv/installed-dev
	$(BIN)/python -m pytest

# What differs between Spark's versions, again on the oldest one.
test-spark-3.5: .venv/installed-dev .venv/spark-3.5
	PYTHONPATH=$(CURDIR)/.venv/spark-3.5 $(BIN)/python -m pytest tests/test_spark.py \
		-k "function_answers or text_vectors or sparks_conventions or no_double"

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

.venv/spark-3.5: | .venv/installed
	$(BIN)/python -m pip install --quiet --target $@ "pyspark==3.5.*"
