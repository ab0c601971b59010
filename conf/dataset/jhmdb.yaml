# @package _global_
# The T-CNN paper's set-up; model/tcnn.yaml has its resolution, rates and steps.
dataset:
  _target_: tubecnn.data.datasets.jhmdb.read_jhmdb
  root: ${oc.env:TUBECNN_DATA,data}/jhmdb
  split: 1

linking:
  trim: false
