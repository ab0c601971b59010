# @package _global_
defaults:
  - override /model: jdd

dataset:
  _target_: tubecnn.data.datasets.penn_action.read_penn_action
  root: ${oc.env:TUBECNN_DATA,data}/penn_action
