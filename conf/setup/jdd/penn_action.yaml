# @package _global_
# The paper does nothing about hidden joints.
model:
  invisible: keep
