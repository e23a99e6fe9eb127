"""Validates a model during its own training, which spares a large corpus a second model."""

from dataclasses import replace

from fasttext_py.text.corpus import Corpus, CorpusCounts
from fasttext_py.training.classifier.optimizer import optimize
from fasttext_py.training.classifier.plan import Plan
from fasttext_py.training.classifier.problem import Pause, TrainingProblem
from fasttext_py.training.classifier.recipe import Recipe
from fasttext_py.training.classifier.splitting import N_FOLDS, Splitter
from fasttext_py.training.classifier.validation import Validation, min_held_texts
from fasttext_py.training.run import Run


class PausingValidator:
    """An optimizer that scores one fold before it learns it. Train with it on its `corpus`."""

    def __init__(self, splitter: Splitter, corpus: Corpus, recipe: Recipe) -> None:
        self._splitter, self._recipe = splitter, recipe
        self._held, withheld, shards = splitter.withhold()
        self._learnt = corpus.minus(CorpusCounts.of_shard(withheld))
        self.corpus = replace(corpus, shards=shards)
        self.validation: Validation | None = None

    def optimize(self, problem: TrainingProblem, run: Run) -> None:
        """Train the rows in place, and set `validation`."""

        def score() -> None:
            # A word that only withheld texts have must be scored as an unseen one.
            tokens = self._held.words.tokens
            model = problem.snapshot(tokens.select(self._learnt.counts_of(tokens) > 0))
            model = model.with_scaled_scores(self._recipe.late_growth)
            self.validation = replace(
                Validation.of(model, self._held, self._learnt, run.n_threads),
                n_checked=self._splitter.n_texts,
                n_copies=self._splitter.n_copies,
            )

        n_epochs = round(self._recipe.early_epochs_share * problem.settings.epoch)
        optimize(replace(problem, pause=Pause(n_epochs, score, self._recipe.catch_up_rate)), run)


def pausing_validator(plan: Plan, corpus: Corpus, run: Run) -> PausingValidator | None:
    """The validator, if one fold is enough and the rows before the last epochs are nearly final."""
    request, recipe = plan.request, plan.request.recipe
    if not plan.is_weighted or plan.start is not None or request.optimizer is not optimize:
        return None
    if request.multi_label:  # its probabilities depend too closely on the scale of the scores
        return None
    is_changed_afterwards = request.max_bytes is not None or request.vectors is not None
    has_late_epoch = round(recipe.early_epochs_share * plan.settings.epoch) < plan.settings.epoch
    has_large_labels = corpus.label_counts.mean() >= recipe.min_label_size_to_pause
    min_held = min_held_texts(corpus, recipe)
    is_large = 0 < N_FOLDS * min_held <= corpus.n_texts
    if is_changed_afterwards or not (has_late_epoch and has_large_labels and is_large):
        return None
    splitter = Splitter(corpus, run.generator, run.n_threads)
    return PausingValidator(splitter, corpus, recipe) if splitter.fold_size >= min_held else None
