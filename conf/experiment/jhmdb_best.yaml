# @package _global_
# jhmdb_fast on twice as many frames, and with no training video held out.
defaults:
  - jhmdb_fast
  - override /encoder: dinov2_base
  - _self_

data:
  validation: 0.0
