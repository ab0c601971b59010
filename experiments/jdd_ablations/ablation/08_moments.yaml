# @package _global_
model:
  aggregation: moments
  clips: adjacent
