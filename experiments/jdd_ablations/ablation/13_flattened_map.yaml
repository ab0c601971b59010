# @package _global_
model:
  features: [flat:stage12]
