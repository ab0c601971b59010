# @package _global_
defaults:
  - fast
  - override /encoder: dinov2_sparse
  - override /dataset: jhmdb
  - _self_

# Seen one frame in eight, an actor's boxes overlap less and its scores vary more.
linking:
  min_overlap: 0.01
  link_cost: 0.25
  active_ratio: 0.2

recognition:
  reduction: trend
  bins: 1

schedule:
  recognition:
    steps: 1200
