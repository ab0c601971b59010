# @package _global_
# The paper's own path, small enough to learn J-HMDB from random weights in an hour on a CPU.
defaults:
  - override /model: tcnn
  - override /encoder: c3d_narrow
  - override /dataset: jhmdb

encoder:
  width: 0.25

clip:
  size: [96, 128]

tpn:
  channels: 128
  proposals: 10
  margin: 0.1
  fused_channels: 32
  hidden: [256, 256]

recognition:
  normalize: l2
  hidden: [256, 256]

schedule:
  update_steps: 0.5
  tpn_update_lr: 0.3
  tpn:
    steps: 5500
    optimizer: adamw
    lr: 5e-4
    weight_decay: 0.05
    warmup: 0.05
    decay: cosine
    validations: 2
    positive_iou: 0.6
    negative_iou: 0.4
    negatives: 16
    refined: 4
  recognition:
    steps: 2800
    batch: 8
    max_clips: 1
    optimizer: adamw
    lr: 5e-4
    weight_decay: 0.05
    warmup: 0.05
    decay: cosine
    validations: 2
    proposals: 2
    jitter: 0.05
