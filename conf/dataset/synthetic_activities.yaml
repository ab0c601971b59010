# @package _global_
# Generated activities that differ only in the order of their actions.
defaults:
  - override /model: jdd
  - override /encoder: c3d_narrow

dataset:
  _target_: tubecnn.data.datasets.activities.generate_activities
  subjects: 6
  takes: 6  # of each of the six activities
  seed: 0
