# Small enough to train from scratch on a CPU.
defaults:
  - c3d
  - _self_

weights: null
width: 0.125
