# @package _global_
defaults:
  - fast
  - override /dataset: ucf101_24
  - _self_

clip:
  size: [224, 308]  # its actors are small

schedule:
  tpn:
    flip: false
  recognition:
    flip: false
