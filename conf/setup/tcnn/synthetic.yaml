# @package _global_
# Small enough to learn the generated videos from scratch in minutes on a CPU.
clip:
  size: [64, 96]

tpn:
  channels: 64
  proposals: 10
  margin: 0.1
  fused_channels: 32
  hidden: [128, 128]

recognition:
  reduction: mean
  margin: 0.1
  normalize: l2
  hidden: [128, 128]
  dropout: 0.1

schedule:
  update_steps: 0.4
  tpn_update_lr: 0.15
  tpn:
    steps: 1600
    optimizer: adamw
    lr: 1e-3
    weight_decay: 0.01
    warmup: 0.05
    decay: cosine
    validations: 2
    positive_iou: 0.6
    negative_iou: 0.4
    negatives: 16
    refined: 4
  recognition:
    steps: 1600
    batch: 6
    max_clips: 1
    optimizer: adamw
    lr: 1e-3
    weight_decay: 0.01
    warmup: 0.05
    decay: cosine
    validations: 2
    proposals: 2
    jitter: 0.05
