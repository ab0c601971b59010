# @package _global_
defaults:
  - fast
  - override /dataset: jhmdb
