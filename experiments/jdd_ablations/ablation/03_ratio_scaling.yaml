# @package _global_
model:
  mapping: ratio
