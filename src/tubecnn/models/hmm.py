"""Long activities: PCA, then one hidden Markov model with diagonal Gaussian states for each class."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm

from tubecnn.models.svm import HELD_BYTES, UNSEEN, Loader
from tubecnn.settings import HmmSettings
from tubecnn.structures import Array

PSEUDO_COUNT = 1e-12  # keeps log probabilities finite
VARIANCE_PRIOR = 5  # clips' worth of the overall variance in each state's, so that few clips cannot collapse it


class Hmm(NamedTuple):
    """Log probabilities ``start`` (S,) and ``transition`` (S, S); ``means`` and ``variances`` (S, d)."""

    start: Tensor
    transition: Tensor
    means: Tensor
    variances: Tensor


def forward_pass(hmm: Hmm, sequences: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Log-likelihoods (N,) of padded sequences (N, T, d), and the emission log densities (N, T, S)."""
    distances = (sequences[:, :, None] - hmm.means).square() / hmm.variances
    emissions = -0.5 * (distances + (2 * math.pi * hmm.variances).log()).sum(dim=3)
    emissions.requires_grad_(torch.is_grad_enabled())
    alpha = hmm.start + emissions[:, 0]
    for time, emission in enumerate(emissions.unbind(1)[1:], start=1):
        advanced = (alpha[:, :, None] + hmm.transition).logsumexp(dim=1) + emission
        alpha = torch.where((time < lengths)[:, None], advanced, alpha)
    return alpha.logsumexp(dim=1), emissions


def fit_hmm(sequences: Sequence[Tensor], states: int, iterations: int, overall_variance: Tensor) -> Hmm:
    """Baum-Welch on sequences (T, d), starting from equal consecutive parts of each as the states."""
    padded, lengths = pad_sequence(list(sequences), batch_first=True), torch.tensor([len(s) for s in sequences])
    times = torch.arange(padded.shape[1])
    parts = (times * states // lengths[:, None]).clamp(max=states - 1)
    occupancy = (F.one_hot(parts, states) * (times < lengths[:, None])[..., None]).to(padded)
    moves = torch.einsum("nti,ntj->ij", occupancy[:, :-1], occupancy[:, 1:])
    hmm = _maximise(padded, occupancy, moves, overall_variance)
    for _ in range(iterations):
        # The backward pass of Baum-Welch is the gradient of the forward pass.
        with torch.enable_grad():
            transition = hmm.transition.clone().requires_grad_()
            likelihood, emissions = forward_pass(hmm._replace(transition=transition), padded, lengths)
            occupancy, moves = torch.autograd.grad(likelihood.sum(), [emissions, transition], materialize_grads=True)
        hmm = _maximise(padded, occupancy, moves, overall_variance)
    return hmm


def _maximise(sequences: Tensor, occupancy: Tensor, moves: Tensor, overall_variance: Tensor) -> Hmm:
    """The model that best explains the expected ``occupancy`` (N, T, S) and ``moves`` (S, S)."""
    counts = occupancy.sum(dim=(0, 1))[:, None]
    means = torch.einsum("nts,ntd->sd", occupancy, sequences) / counts.clamp(min=1e-9)
    scatter = torch.einsum("nts,ntsd->sd", occupancy, (sequences[:, :, None] - means).square())
    start, transition = (F.normalize(x + PSEUDO_COUNT, p=1, dim=-1).log() for x in (occupancy[:, 0].sum(0), moves))
    return Hmm(start, transition, means, (scatter + VARIANCE_PRIOR * overall_variance) / (counts + VARIANCE_PRIOR))


class HmmClassifier(nn.Module):
    """A PCA (``centre`` (D,), ``axes`` (D, d)), each of ``Hmm``'s tensors for all classes, and ``seen`` (classes,)."""

    def __init__(self, **tensors: Tensor) -> None:
        super().__init__()
        for name in ("centre", "axes", "seen", *Hmm._fields):
            self.register_buffer(name, tensors[name])

    def forward(self, descriptors: Tensor) -> Tensor:
        """Each class's mean log-likelihood of a clip (classes,), relative to the best, for clips (n, D)."""
        get = self.get_buffer
        sequence = ((descriptors - get("centre")) @ get("axes"))[None].double()
        length = torch.tensor([len(descriptors)], device=descriptors.device)
        models = (Hmm(*parts) for parts in zip(*map(get, Hmm._fields), strict=True))
        scores = torch.cat([forward_pass(hmm, sequence, length)[0] for hmm in models]).float() / length
        scores = torch.where(get("seen"), scores, scores.min() + UNSEEN)
        return scores - scores.max()


def fit_hmms(videos: Sequence[Loader], labels: Array, classes: int, settings: HmmSettings) -> HmmClassifier:
    """Fit on each video's clip descriptors (n, D)."""
    sample = sample_clips(videos, HELD_BYTES)
    centre = sample.mean(dim=0)
    axes = torch.pca_lowrank(sample.sub_(centre), min(settings.components, *sample.shape), center=False, niter=4)[2]
    sequences = [((load() - centre) @ axes).double() for load in videos]
    variance = torch.cat(sequences).var(dim=0, correction=0)
    variance = variance.clamp(min=1e-4 * variance.max() + 1e-12)
    models = []
    for label in range(classes):
        # A class with no videos gets a placeholder, which `seen` masks.
        own = [sequences[index] for index in np.flatnonzero(labels == label)] or sequences[:1]
        models.append(fit_hmm(own, settings.states, settings.iterations, variance))
    stacked = {name: torch.stack(parts) for name, parts in zip(Hmm._fields, zip(*models, strict=True), strict=True)}
    return HmmClassifier(centre=centre, axes=axes, seen=torch.from_numpy(np.isin(range(classes), labels)), **stacked)


def sample_clips(videos: Sequence[Loader], limit: int) -> Tensor:
    """All the videos' clips (m, D), or as many as fit in ``limit`` bytes, drawn at random."""
    shapes = [load().shape for load in tqdm(videos, "Counting clips", unit="video", leave=False, delay=1)]
    edges = np.cumsum([0] + [count for count, _ in shapes])
    width = shapes[0][1]
    chosen = np.sort(np.random.default_rng(0).permutation(edges[-1])[: max(1, limit // (4 * width))])
    sample = torch.empty(len(chosen), width)
    for load, first, (start, stop) in zip(videos, edges, pairwise(np.searchsorted(chosen, edges)), strict=False):
        if start < stop:
            sample[start:stop] = load()[torch.from_numpy(chosen[start:stop] - first)]
    return sample
