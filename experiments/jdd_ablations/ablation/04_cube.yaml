# @package _global_
model:
  features: [cube:stage12]
