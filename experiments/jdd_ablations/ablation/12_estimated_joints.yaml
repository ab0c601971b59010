# @package _global_
model:
  joints: estimated
