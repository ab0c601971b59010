# @package _global_
model:
  features: [coordinates]
