"""The constants of the weighted algorithm. docs/recipe.md says what each part is worth."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """The defaults are the product's. Other values serve the ablation benchmark."""

    # A feature's weight.
    idf_power: float = 0.75
    divergence_power: float = 0.5  # of its labels' KL divergence from the uniform distribution
    divergence_floor: float = 0.03  # as a share of the largest possible divergence
    crosstalk_labels: float = 20.0  # where labels share dimensions, a feature of so many is halved
    burstiness_power: float = 0.7
    subword_weight: float = 0.5
    word_ngram_weight: float = 0.7
    huge_text_ratio: float = 10.0  # a text longer than so many median ones counts less in these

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
    max_batch_step: float = 12.0  # the rate times the texts of a batch times their mean similarity
    negligible_error: float = 0.2  # below it, a text makes no step and sits out its next visit
    balanced_ratio: float = 2.0  # of label sizes; beyond it, that limit falls in proportion
    error_unit: float = 0.05  # smaller errors are rounded to this or to zero, at random
    max_dim: int = 256
    sampled_labels: int = 1024  # what a text is scored against, unless the loss is given
    retraining_epochs: int = 2  # after pruning
    retraining_rate: float = 0.3  # as a share of the usual rate

    # Validation and calibration.
    min_validation_texts: int = 1000
    validation_share: float = 0.25  # of a large corpus, which a validation model learns from
    score_growth: float = 0.125  # scores grow with this power of the number of texts learnt
    few_texts_power: float = 0.3  # of the share of a label's texts that holding one out leaves
    early_epochs_share: float = 0.8  # after which withheld texts are scored
    min_label_size_to_pause: float = 20.0  # with fewer texts, learning some late costs accuracy
    late_growth: float = 1.03  # of the scores in the remaining epochs
    catch_up_rate: float = 0.7  # at which they then learn, as a share of those epochs' rate
    intercept_prior: float = 0.7  # the share of the intercepts that validation starts from

    # Further training.
    min_replayed: float = 200.0
    min_replayed_per_text: float = 2.0
    max_replayed_per_text: float = 10.0
    novelty_power: float = 0.5  # a row learns by this power of its new texts' share of all
    max_error_odds_ratio: float = 3.0  # texts that are wrong more often are taken for corrections

    # Further training on a batch whose labels are skewed.
    skewed_batch_weight: float = 0.2  # in the calibration
    prior_slope: float = 2.0  # of the intercepts on the log-priors, until the labels show theirs
    prior_pseudo_count: float = 200.0  # a small label has weak features, and needs no low prior too
    min_centred_texts: float = 5.0  # a rarer feature's score says nothing about new texts
