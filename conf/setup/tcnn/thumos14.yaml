# @package _global_
defaults:
  - ucf101_24
  - _self_

dataset:
  # UCF101-24 has no boxes for BaseballPitch and ThrowDiscus, so they are learnt only from another train_dataset.
  classes: [BaseballPitch, GolfSwing, TennisSwing, ThrowDiscus]
