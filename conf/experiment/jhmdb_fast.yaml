# @package _global_
defaults:
  - fast
  - override /encoder: dinov2_sparse
  - override /dataset: jhmdb
  - _self_

linking:
  link_cost: 0.5  # boxes overlap less when they are eight frames apart

recognition:
  reduction: trend
  bins: 1
