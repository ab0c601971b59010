# @package _global_
defaults:
  - ucf101_24
