# @package _global_
model:
  features: [max:stage12]
