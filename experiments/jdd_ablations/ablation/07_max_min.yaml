# @package _global_
model:
  aggregation: max_min
