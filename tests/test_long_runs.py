"""The callback after each epoch, and resuming from a checkpoint."""

import numpy as np
import pytest
from conftest import topic_texts

from fasttext_py import FastTextEmbedder
from fasttext_py.model.settings import Settings
from fasttext_py.text import corpus
from fasttext_py.text.spans import text_blocks
from fasttext_py.training.embedder import checkpoint, schedule
from fasttext_py.training.run import Run

TEXTS, _ = topic_texts(3000)
WORDS = TEXTS[0].split()


@pytest.fixture(params=[False, True], ids=["in memory", "in shards"])
def shards(request, monkeypatch):
    if request.param:
        monkeypatch.setattr(corpus, "SHARD_BYTES", 50_000)
        monkeypatch.setattr(schedule, "_SHARDS_PER_STAGE", 1)


@pytest.mark.parametrize("vectors", ["input", "output", "combined"])
def test_each_epoch_gives_a_model_of_its_own(vectors, shards, tmp_path):
    settings, seen = {"dim": 8, "epoch": 4, "vectors": vectors, "random_state": 0}, {}

    def keep(embedder, epoch):
        embedder.save(tmp_path / f"{epoch}.bin")
        return seen.setdefault(epoch, embedder)

    whole = FastTextEmbedder(**settings).fit(TEXTS, callback=keep)
    assert list(seen) == [1, 2, 3, 4]
    for epoch, embedder in seen.items():
        assert embedder.loss_curve_ == pytest.approx(whole.loss_curve_[:epoch])
        saved = FastTextEmbedder.load(tmp_path / f"{epoch}.bin")
        np.testing.assert_allclose(embedder[WORDS], saved[WORDS], atol=1e-6)
    np.testing.assert_array_equal(whole[WORDS], FastTextEmbedder(**settings).fit(TEXTS)[WORDS])
    np.testing.assert_allclose(seen[4][WORDS], whole[WORDS], atol=1e-6)

    stopped = FastTextEmbedder(**settings).fit(TEXTS, callback=lambda _, epoch: epoch == 2)
    np.testing.assert_allclose(stopped[WORDS], seen[2][WORDS], atol=1e-6)
    assert len(stopped.loss_curve_) == 2 and not np.allclose(stopped[WORDS], whole[WORDS])


def test_further_training_can_be_stopped_and_an_error_loses_nothing():
    embedder = FastTextEmbedder(dim=8, epoch=3).fit(TEXTS)
    before = embedder[WORDS]
    with pytest.raises(ZeroDivisionError):
        embedder.partial_fit(TEXTS, callback=lambda *_: 1 / 0)
    np.testing.assert_array_equal(embedder[WORDS], before)
    embedder.partial_fit(TEXTS, callback=lambda copy, _: len(copy.loss_curve_) == 4)
    assert len(embedder.loss_curve_) == 4


@pytest.fixture
def embed(command, tmp_path, monkeypatch):
    """Run `embed`, and interrupt it after it has saved `n_stages`."""
    (tmp_path / "corpus.txt").write_text("\n".join(TEXTS), "utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(checkpoint, "_MAX_SHARE_OF_TIME", np.inf)
    offer = checkpoint.Checkpoint.offer

    def run(*arguments, n_stages=None, status=0):
        def offer_and_stop(self, model, position):
            offer(self, model, position)
            run.stages.append(position.n_stages)
            if position.n_stages == n_stages:
                raise KeyboardInterrupt

        run.stages = []
        monkeypatch.setattr(checkpoint.Checkpoint, "offer", offer_and_stop)
        usual = "--dim", 8, "--epoch", 4, "--seed", 1
        command("embed", "corpus.txt", *usual, *arguments, status=130 if n_stages else status)
        return command.said

    return run


@pytest.mark.parametrize(
    "options",
    [
        (),
        ("--model", "cbow", "--loss", "hs", "--maxn", 0),
        ("--phrase-threshold", 1, "--tokenizer", "unicode", "--lr", 0.02, "--ns-exponent", 0.3),
    ],
)
def test_a_resumed_run_ends_as_an_unbroken_one(options, embed, shards, tmp_path):
    embed("-o", "unbroken.bin", *options)
    for n_stages in (1, 3):
        embed("-o", "resumed.bin", "--checkpoint", *options, n_stages=n_stages)
    assert not (tmp_path / "resumed.bin").exists()
    assert "to go on from" in embed("-o", "resumed.bin", "--checkpoint", *options)
    assert embed.stages[0] == 4 and not (tmp_path / "resumed.bin.checkpoint").exists()
    assert (tmp_path / "resumed.bin").read_bytes() == (tmp_path / "unbroken.bin").read_bytes()


def test_a_checkpoint_serves_only_its_own_run(embed, tmp_path):
    usual = "-o", "model.bin", "--checkpoint", "state"
    embed(*usual, n_stages=1)
    state = (tmp_path / "state").read_bytes()
    assert "other settings;" in embed(*usual, "--ws", 2, status=1)
    (tmp_path / "corpus.txt").write_text("\n".join(TEXTS[1:]), "utf-8")
    assert "other text;" in embed(*usual, status=1)
    assert (tmp_path / "state").read_bytes() == state


def test_another_file_is_never_taken_for_a_checkpoint(embed, tmp_path):
    embed("-o", "older.bin")
    older = (tmp_path / "older.bin").read_bytes()
    assert "not a checkpoint" in embed("-o", "new.bin", "--checkpoint", "older.bin", status=1)
    assert "is an input" in embed("-o", "new.bin", "--checkpoint", "corpus.txt", status=1)
    assert "than the output" in embed("-o", "new.bin", "--checkpoint", "new.bin", status=1)
    assert (tmp_path / "older.bin").read_bytes() == older


def test_the_end_of_an_epoch_draws_on_every_shard(monkeypatch):
    monkeypatch.setattr(corpus, "SHARD_BYTES", 200_000)
    texts = [f"{word} " * 99 for word in "abc" for _ in range(1300)]
    ordered = corpus.read_corpus(text_blocks(texts), b"__label__", 1, mix=False)
    (stage,) = schedule.stages_of(ordered, 1, seed=0)
    batches = schedule.batches_of(stage, ordered, ordered.words, 1, Settings(epoch=1), Run.of(0, 1))
    passages = [
        batch.word_ids[batch.tokens[start:end]]
        for batch, _, _ in batches
        for start, end in batch.passages
    ]
    assert len(ordered.shards) > 2
    assert np.bincount(np.concatenate(passages)).tolist() == ordered.counts.tolist()
    last = np.concatenate(passages[-len(passages) // 8 :])
    assert np.bincount(last)[:3].min() > len(last) / 5
