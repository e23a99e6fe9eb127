"""The constants of the weighted algorithm. docs/recipe.md says what each part is worth."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """The defaults are the product's. Other values serve the ablation benchmark."""

    # A feature's weight.
    idf_power: float = 0.75
    divergence_power: float = 0.5  # of its labels' KL divergence from the uniform distribution
    divergence_floor: float = 0.03  # as a share of the largest possible divergence
    crosstalk_labels: float = (
        20.0  # where labels share dimensions, a feature of so many counts half
    )
    burstiness_power: float = 0.5
    subword_weight: float = 0.5
    word_ngram_weight: float = 0.7

    # The loss and its optimization.
    margin: float = 5.0  # in logits, by which a true label must win
    rate_per_logit: float = 0.35  # the softmax's learning rate, per logit that a label must gain
    multi_label_rate: float = 0.6  # as a share of that
    softmax_epochs: int = 5
    sigmoid_rate: float = 2.5  # for the other losses
    sigmoid_epochs: int = 10
    intercept_rate: float = 0.3
    intercept_length_power: float = 0.5  # multi-label: how much more a short text follows it
    output_rate: float = 0.001  # per label beyond the first that shares a dimension
    max_output_rate: float = 0.005  # beyond it, a row that every text moves would diverge
    max_dim: int = 256
    sampled_labels: int = 1024  # what a text is scored against, unless the loss is given

    # Calibration.
    min_validation_texts: int = 1000
    intercept_prior: float = 0.7  # the share of the learnt intercept that is kept before validation
    score_growth: float = 0.125  # scores grow with this power of the number of texts learnt

    # Further training.
    min_replayed_per_text: float = 2.0
    min_replayed: float = 200.0
    max_replayed_per_text: float = 10.0
    novelty_power: float = 0.5  # a row learns by this power of its new texts' share of all
    retraining_epochs: int = 2  # after pruning
    retraining_rate: float = 0.3  # as a share of the usual rate
