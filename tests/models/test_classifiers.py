import itertools

import numpy as np
import pytest
import torch
from sklearn.svm import LinearSVC
from torch.distributions import Normal

from tubecnn.models import svm
from tubecnn.models.hmm import Hmm, fit_hmm, fit_hmms, forward_pass, sample_clips
from tubecnn.settings import HmmSettings, SvmSettings


def loaders(rows):
    return [lambda row=row: torch.atleast_2d(torch.as_tensor(row).float()) for row in rows]


def clusters(random, classes, count, width=60):
    labels = np.arange(count) % classes
    return 3 + random.normal(size=(classes, width))[labels] * 0.4 + random.normal(size=(count, width)), labels


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(svm, "HELD_BYTES", 7 * 60 * 4)
    monkeypatch.setattr(svm, "STREAMED_BYTES", 3 * 60 * 4)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("count", [24, 90])
def test_the_blockwise_svm_scores_as_liblinear_does_on_the_descriptors(random, small_blocks, classes, count):
    rows, labels = clusters(random, classes, count + 10)
    train, unseen = rows[:count], rows[count:]
    model, _, _ = svm.fit_svm(
        loaders(train), labels[:count], np.arange(count), classes, SvmSettings(costs=[2], folds=2)
    )
    mean, scale = train.mean(axis=0), np.sqrt(train.var(axis=0).sum())
    reference = LinearSVC(C=2, tol=1e-6).fit((train - mean) / scale, labels[:count])
    expected = reference.decision_function((unseen - mean) / scale)
    expected = np.stack([-expected, expected], axis=1) if classes == 2 else expected
    np.testing.assert_allclose([model(load()).numpy() for load in loaders(unseen)], expected, atol=5e-3)


def test_cross_validation_keeps_a_group_together_and_picks_the_cost_that_works():
    random = np.random.default_rng(0)
    noise, labels = random.normal(size=(40, 60)).repeat(2, axis=0), (np.arange(40) % 2).repeat(2)
    settings = SvmSettings(costs=[10], folds=4)
    _, _, scores = svm.fit_svm(loaders(noise), labels, np.arange(40).repeat(2), 2, settings)
    assert (scores.argmax(axis=1) == labels).mean() < 0.75  # a twin on the other side would give 1

    labels = (np.arange(80) % 4 == 0).astype(int)
    rows = labels[:, None] + random.normal(size=(80, 60))
    _, cost, _ = svm.fit_svm(loaders(rows), labels, np.arange(80), 2, SvmSettings(costs=[1e-6, 1, 3], folds=4))
    assert cost == 1


@pytest.mark.parametrize("labels", [[1], [1, 1], [0, 2]])
def test_a_class_with_no_training_video_is_never_chosen(labels):
    rows, labels = np.eye(3)[: len(labels)], np.array(labels)
    model, _, _ = svm.fit_svm(loaders(rows), labels, np.arange(len(labels)), 3, SvmSettings(costs=[1], folds=5))
    assert [model(load()).argmax().item() for load in loaders(rows)] == labels.tolist()
    hmms = fit_hmms(loaders(rows), labels, 3, HmmSettings(components=64, states=6, iterations=2))
    assert [hmms(load()).argmax().item() for load in loaders(rows)] == labels.tolist()


def test_the_hmm_likelihood_equals_the_sum_over_all_paths(random):
    hmm = Hmm(
        torch.randn(3).log_softmax(0), torch.randn(3, 3).log_softmax(1), torch.randn(3, 2), torch.rand(3, 2) + 0.5
    )
    sequences, lengths = torch.randn(3, 4, 2), torch.tensor([4, 1, 3])
    expected = []
    for sequence, length in zip(sequences, lengths.tolist(), strict=True):
        terms = []
        for path in map(list, itertools.product(range(3), repeat=length)):
            emitted = Normal(hmm.means[path], hmm.variances[path].sqrt()).log_prob(sequence[:length]).sum()
            terms.append(hmm.start[path[0]] + sum(hmm.transition[a, b] for a, b in itertools.pairwise(path)) + emitted)
        expected.append(torch.stack(terms).logsumexp(0))
    torch.testing.assert_close(forward_pass(hmm, sequences, lengths)[0].detach(), torch.stack(expected))


def visit(random, order, centres):
    states = np.repeat(order, random.integers(2, 12, len(order)))
    return torch.tensor(centres[states] + random.normal(0, 0.3, (len(states), centres.shape[1])))


def test_baum_welch_recovers_the_states_and_their_order(random):
    centres = np.array([[0.0, 0], [3, 0], [0, 3]])
    sequences = [visit(random, [0, 1, 2], centres) for _ in range(40)]
    start, hmm = (fit_hmm(sequences, 3, iterations, torch.ones(2)) for iterations in (0, 10))
    assert np.abs(start.means.numpy() - centres).max() > 0.15 > np.abs(hmm.means.numpy() - centres).max()
    assert hmm.start.exp()[0] > 0.99
    assert hmm.transition.exp().tril(-1).sum() < 0.01
    assert hmm.transition.exp()[0, 1].item() == pytest.approx(1 / 6.5, abs=0.05)


def test_hmms_tell_activities_apart_by_order_alone(random):
    centres, orders = random.normal(size=(3, 100)), list(itertools.permutations(range(3)))
    labels = np.arange(60) % 6
    videos = loaders([visit(random, orders[label], centres) for label in labels])
    model = fit_hmms(videos[:48], labels[:48], 6, HmmSettings(components=8, states=6, iterations=5))
    assert ([model(load()).argmax().item() for load in videos[48:]] == labels[48:]).mean() > 0.9  # chance is 1/6


def test_the_pca_sample_keeps_to_its_memory_and_draws_from_all_along_the_videos():
    videos = loaders([np.stack([np.full(20, video), np.arange(20)], axis=1) for video in range(300)])
    sample = sample_clips(videos, limit=200 * 2 * 4)
    assert len(sample.unique(dim=0)) == len(sample) == 200
    assert len(sample[:, 1].unique()) == 20
    assert len(sample_clips(videos, 10**6).unique(dim=0)) == 6000


def test_hmms_score_on_the_device_that_they_are_on():
    model = fit_hmms(
        loaders(torch.randn(4, 5, 9)), np.arange(4) % 2, 2, HmmSettings(components=2, states=2, iterations=1)
    )
    assert model.to("meta")(torch.empty(5, 9, device="meta")).shape == (2,)
