# @package _global_
# A few steps of every stage and a few videos, at the real model size.
max_steps: 2

data:
  max_videos: 2

trainer:
  log_every_n_steps: 1
