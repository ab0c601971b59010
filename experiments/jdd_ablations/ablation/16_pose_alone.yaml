# @package _global_
model:
  features: [pose]
