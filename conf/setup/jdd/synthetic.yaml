# @package _global_
# The encoder's weights are random, so an early layer serves best. Figures stand anywhere, so nothing is cropped.
model:
  features: [point:conv2]
  crop: null
  aggregation: max_min
  joint_head:
    channels: 16

clip:
  size: [64, 96]

schedule:
  finetune:
    steps: 400
    batch: 8
    optimizer: adamw
    lr: 1e-3
    decay: cosine
  joints:
    steps: 300
    batch: 2
