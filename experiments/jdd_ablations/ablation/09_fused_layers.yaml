# @package _global_
model:
  features: [point:stage12, cube:stage9]
