# @package _global_
model:
  features: [box:stage12]
