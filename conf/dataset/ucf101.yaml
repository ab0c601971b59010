# @package _global_
defaults:
  - override /model: recognition

dataset:
  _target_: tubecnn.data.datasets.ucf101.read_ucf101
  root: ${oc.env:TUBECNN_DATA,data}/ucf101
  split: 1
