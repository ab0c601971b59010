# @package _global_
model:
  features: [point:stage6]
