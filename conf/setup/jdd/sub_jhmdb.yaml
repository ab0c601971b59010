# @package _global_
model:
  clips: three
