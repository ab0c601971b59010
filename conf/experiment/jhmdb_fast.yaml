# @package _global_
defaults:
  - fast
  - override /encoder: dinov2_sparse
  - override /dataset: jhmdb
  - _self_

# Eight frames apart, an actor's boxes overlap less.
linking:
  min_overlap: 0.01
  link_cost: 0.25

recognition:
  reduction: trend
  bins: 1

schedule:
  recognition:
    steps: 1200
