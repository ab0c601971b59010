# @package _global_
# JDD for a CPU: a frozen DINOv2 at the joints, fused with the joints' own geometry.
defaults:
  - override /model: jdd
  - override /encoder: dinov2

model:
  features: [point:top, box:top, pose]
  clips: adjacent
  crop: null
  aggregation: moments
  invisible: zero
  flip: true

clip:
  length: 8
  size: [168, 224]
