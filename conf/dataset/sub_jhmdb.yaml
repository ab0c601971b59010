# @package _global_
defaults:
  - jhmdb@dataset
  - _self_
  - override /model: jdd

dataset:
  subset: true
