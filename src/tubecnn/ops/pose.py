"""Features of the joints alone."""

import torch
from torch import Tensor
from torch.nn import functional as F

SPEED_GAIN = 8  # brings a brisk limb's speed, in body radii a frame, to about 1


def pose_features(points: Tensor, visible: Tensor) -> Tensor:
    """Each frame's shape and motion (T, D) from joints (T, J, 2), whatever the actor's place and size.

    Whatever involves a joint that is not ``visible`` (T, J) is zero.
    """
    weights = visible[..., None].float()
    centre = (points * weights).sum(dim=1, keepdim=True) / weights.sum(dim=1, keepdim=True).clamp(min=1)
    radius = (((points - centre) * weights).norm(dim=2).sum() / weights.sum().clamp(min=1)).clamp(min=1e-3)
    first, second = torch.triu_indices(points.shape[1], points.shape[1], 1, device=points.device)
    pairs = weights[:, first] * weights[:, second]
    limbs = (points[:, first] - points[:, second]) / radius * pairs
    lengths = limbs.norm(dim=2, keepdim=True)
    moving = [(points / radius, weights), ((points - centre) / radius, weights), (lengths, pairs)]
    motion = [2 * (SPEED_GAIN * _velocity(values, known)).tanh() for values, known in moving]
    signed = torch.cat([values.flatten(1) for values in (F.normalize(limbs, dim=2, eps=1e-3), *motion)], dim=1)
    # Each sign gets its own value, or a movement there and back would average to none.
    return torch.cat([signed.relu(), (-signed).relu(), ((lengths + 0.3).log() * pairs).flatten(1)], dim=1)


def _velocity(values: Tensor, known: Tensor) -> Tensor:
    """The change in each frame, measured over five."""
    times = torch.arange(len(values), device=values.device)
    later, earlier = (times + 2).clamp(max=len(values) - 1), (times - 2).clamp(min=0)
    return (values[later] - values[earlier]) * known[later] * known[earlier] / 4
