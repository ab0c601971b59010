"""A linear SVM for descriptors too large to hold together in memory."""

import warnings
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from tubecnn.settings import SvmSettings
from tubecnn.structures import Array

HELD_BYTES, STREAMED_BYTES = 2_500_000_000, 400_000_000  # the two blocks of descriptors in memory
UNSEEN = -1e3  # the score of a class with no training video

Loader = Callable[[], Tensor]  # gives a descriptor (1, D) each time that it is needed


class LinearSvm(nn.Module):
    """One-against-rest scores, from ``weight`` (classes, D) and ``bias`` (classes,)."""

    weight: Tensor
    bias: Tensor

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.register_buffer("weight", weight)
        self.register_buffer("bias", bias)

    def forward(self, descriptor: Tensor) -> Tensor:
        """(1, D) to (classes,)."""
        return self.weight @ descriptor[0] + self.bias


def fit_svm(
    descriptors: Sequence[Loader], labels: Array, groups: Array, classes: int, settings: SvmSettings
) -> tuple[LinearSvm, float, Array | None]:
    """Fit with the cost that cross-validation over ``groups`` likes best.

    liblinear would copy every descriptor. It sees only their inner products, though, so it is given a
    square factor of their centred Gram matrix, and its weights are mapped back.

    Returns:
        The SVM, its cost, and the cross-validated scores (n, classes) if there were videos enough.
    """
    gram = gram_matrix(descriptors).numpy()
    to_mean = gram.mean(axis=0)
    centred = gram - to_mean - to_mean[:, None] + to_mean.mean()
    values, vectors = (x.numpy() for x in torch.linalg.eigh(torch.from_numpy(centred)))
    kept = values > 1e-7 * max(values[-1], 1)
    kept[-1] = True
    values, vectors = values[kept].clip(min=1e-12), vectors[:, kept]
    # With a mean square length of 1, one list of costs suits every feature.
    scale = np.sqrt(len(gram) / values.sum())
    factor = vectors * np.sqrt(values) * scale

    cost, scores = _choose_cost(factor, labels, groups, classes, settings)
    weights, bias = _liblinear(factor, labels, classes, cost)
    mixture = (weights * scale / np.sqrt(values)) @ vectors.T  # of centred descriptors
    mixture -= mixture.mean(axis=1, keepdims=True)  # and now of the descriptors as they are
    weight = torch.zeros(classes, descriptors[0]().shape[1])
    for start, block in _blocks(descriptors, STREAMED_BYTES):
        weight.addmm_(torch.from_numpy(mixture[:, start : start + len(block)]).float(), block)
    return LinearSvm(weight, torch.from_numpy(bias - mixture @ to_mean).float()), cost, scores


def gram_matrix(descriptors: Sequence[Loader]) -> Tensor:
    """All inner products (n, n), in float64, with two blocks of descriptors in memory at a time."""
    count = len(descriptors)
    gram = torch.zeros(count, count, dtype=torch.float64)
    with tqdm(desc="Comparing descriptors", total=count, unit="video", leave=False, delay=1) as bar:
        for top, held in _blocks(descriptors, HELD_BYTES):
            rows = slice(top, top + len(held))
            gram[rows, rows] = held @ held.T
            for left, block in _blocks(descriptors[rows.stop :], STREAMED_BYTES):
                columns = slice(rows.stop + left, rows.stop + left + len(block))
                gram[rows, columns] = held @ block.T
                gram[columns, rows] = gram[rows, columns].T
            bar.update(len(held))
    return gram


def _blocks(descriptors: Sequence[Loader], limit: int) -> Iterator[tuple[int, Tensor]]:
    """Consecutive rows (k, D) and the index of the first; each block overwrites the one before."""
    if not descriptors:
        return
    width = descriptors[0]().shape[1]
    buffer = torch.empty(min(len(descriptors), max(1, limit // (4 * width))), width)
    for start in range(0, len(descriptors), len(buffer)):
        loaders = descriptors[start : start + len(buffer)]
        for row, load in zip(buffer, loaders, strict=False):
            row.copy_(load()[0])
        yield start, buffer[: len(loaders)]


def _choose_cost(
    features: Array, labels: Array, groups: Array, classes: int, settings: SvmSettings
) -> tuple[float, Array | None]:
    """The smallest of the most accurate costs, and its scores for each video while that was left out."""
    from sklearn.model_selection import StratifiedGroupKFold

    costs = sorted(settings.costs)
    count = min(settings.folds, len(set(groups)), np.bincount(labels).max())
    if count < 2:
        return costs[len(costs) // 2], None
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        folds = [fold for fold in StratifiedGroupKFold(count).split(labels, labels, groups) if all(map(len, fold))]
    scores = np.zeros((len(costs), len(labels), classes))
    for train, test in tqdm(folds, "Cross-validating", unit="fold", leave=False, delay=1):
        for index, cost in enumerate(costs):
            weights, bias = _liblinear(features[train], labels[train], classes, cost)
            scores[index, test] = features[test] @ weights.T + bias
    best = (scores.argmax(axis=2) == labels).sum(axis=1).argmax()
    return costs[best], scores[best]


def _liblinear(features: Array, labels: Array, classes: int, cost: float) -> tuple[Array, Array]:
    """Weights (classes, d) and biases (classes,)."""
    from sklearn.svm import LinearSVC

    weights, bias = np.zeros((classes, features.shape[1])), np.full(classes, UNSEEN)
    seen = np.unique(labels)
    bias[seen] = 0
    if len(seen) > 1:
        svm = LinearSVC(C=cost, dual=True, tol=1e-3, max_iter=10_000, random_state=0).fit(features, labels)
        signs = np.array([-1, 1]) if len(seen) == 2 else np.ones(len(seen))  # two classes share one boundary
        weights[seen], bias[seen] = svm.coef_ * signs[:, None], svm.intercept_ * signs
    return weights, bias
