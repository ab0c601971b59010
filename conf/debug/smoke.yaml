# @package _global_
# A few steps of every stage and a few videos, at the real model size.
data:
  max_videos: 2

schedule:
  update_steps: 1.0
  tpn:
    steps: 2
    validations: 1
  recognition:
    steps: 2
    validations: 1

trainer:
  log_every_n_steps: 1
