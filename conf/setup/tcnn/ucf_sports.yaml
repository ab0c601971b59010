# @package _global_
linking:
  trim: false
