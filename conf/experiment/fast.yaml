# @package _global_
# The detector for a CPU: small heads on a frozen DINOv2, whose features are cached.
defaults:
  - override /model: tcnn
  - override /encoder: dinov2

clip:
  size: [168, 224]

tpn:
  channels: 128
  dilations: [1, 2, 4, 1]
  proposals: 10
  sampling: align
  margin: 0.15
  top_size: 5
  skip_zoom: 1
  fused_channels: 32
  hidden: [256]

recognition:
  sampling: align
  reduction: moments
  bins: 2
  margin: 0.0
  normalize: standard
  hidden: []
  dropout: 0.5

linking:
  trim: true

schedule:
  update_steps: 0.4  # these two matter only when mining
  tpn_update_lr: 0.15
  tpn:
    steps: 2000
    batch: 8
    optimizer: adamw
    lr: 1e-3
    weight_decay: 0.05
    warmup: 0.05
    decay: cosine
    validations: 2
    positive_iou: 0.6
    negative_iou: 0.4
    negatives: 16
    refined: 4
  recognition:
    steps: 600
    batch: 16
    max_clips: 8
    loss: squared
    optimizer: adamw
    lr: 1e-4
    weight_decay: 0.05
    warmup: 0.05
    decay: cosine
    validations: 2
    proposals: 0
    jitter: 0.05
