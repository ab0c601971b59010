# @package _global_
defaults:
  - override /train_dataset: ucf101_24
  - override /callbacks: mining

dataset:
  _target_: tubecnn.data.datasets.thumos14.read_thumos14
  root: ${oc.env:TUBECNN_DATA,data}/thumos14
  boxes: null  # a tubes.json, tubes.csv or ACT pickle; without boxes only temporal mAP is reported
  classes: [BaseballPitch, GolfSwing, TennisSwing, ThrowDiscus]  # the paper's; null takes all 20
