"""`test` and `test-label`."""

import argparse
import json
import math
import sys
from pathlib import Path

from fasttext_py.cli.common import (
    counted,
    data_of,
    note_left_out,
    reading_of,
    refuse_overwriting,
    say,
)
from fasttext_py.compute.threads import available_cores
from fasttext_py.formats.atomic import atomic_write, check_writable
from fasttext_py.formats.reader import read_model
from fasttext_py.prediction.evaluation import Evaluation, evaluate
from fasttext_py.prediction.predictor import Predictor
from fasttext_py.report.figures import figures_of
from fasttext_py.report.page import render_page
from fasttext_py.text.spans import decode


def test(options: argparse.Namespace) -> None:
    """Print the number of labelled texts, and the precision and recall on them."""
    predictor, k = Predictor(read_model(options.model)), options.k
    predictor.check_request(k, options.threshold)
    if options.report is not None:
        refuse_overwriting(options.report, options.data, options.model)
        check_writable(options.report)
    name = str(options.data)
    prefix = decode(predictor.model.shared_prefix)
    with data_of(options, options.data, prefix, reading_of(options, predictor.model)) as data:
        blocks = data.blocks(drop_blank_texts=True, known_labels=predictor.model.bare_labels)
        arguments = predictor, blocks, name, k, options.threshold, available_cores()
        evaluation, figures = (
            figures_of(*arguments) if options.report or options.json else (evaluate(*arguments), {})
        )
    note_left_out(data.counts.n_missing_labels + evaluation.n_unlabelled, name)
    note_left_out(data.counts.n_blank_texts, name, "a text")
    if n_unknown := int(evaluation.true[-1]):
        say(
            options,
            "Note",
            f"the model lacks the true label in {counted(n_unknown, 'case')}, counted as misses",
        )
    if options.report is not None:
        with atomic_write(options.report) as stream:
            data_name = ", ".join(Path(source).name for source in options.data)
            stream.write(render_page(figures, Path(options.model).name, data_name))
        say(options, "Wrote", options.report)
    if options.json:
        print(json.dumps(figures))
    else:
        _print_like_fasttext(evaluation, predictor.model.dictionary.labels, options)


def _print_like_fasttext(
    evaluation: Evaluation, labels: list[bytes], options: argparse.Namespace
) -> None:
    precision, recall, _ = evaluation.scores()
    digits = ".3g"
    if options.command == "test-label":
        digits = ".3f"
        for label, name in enumerate(labels):
            label_precision, label_recall, f1 = (
                b"--------" if math.isnan(score) else b"%.6f" % score
                for score in evaluation.scores(label)
            )
            line = b"F1-Score : %s  Precision : %s  Recall : %s   %s\n"
            sys.stdout.buffer.write(line % (f1, label_precision, label_recall, name))
    k = options.k
    print(f"N\t{evaluation.n_texts}\nP@{k}\t{precision:{digits}}\nR@{k}\t{recall:{digits}}")
