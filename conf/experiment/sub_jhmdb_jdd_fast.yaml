# @package _global_
defaults:
  - jdd_fast
  - override /dataset: sub_jhmdb
