# @package _global_
# Generated videos, with an encoder that needs no download.
defaults:
  - override /encoder: c3d_narrow

dataset:
  _target_: tubecnn.data.datasets.synthetic.generate_synthetic
  train_videos: 480
  test_videos: 96
  frames: 48
  unrelated: false  # fill idle stretches with motions that belong to no class
  speed: 0  # pixels that a figure travels in a frame
  seed: 0
