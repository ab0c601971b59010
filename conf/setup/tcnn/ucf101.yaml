# @package _global_
# Section 6.1: C3D with ToI pooling over the whole video in place of pool5.
clip:
  length: 16
  size: [112, 112]

schedule:
  recognition:
    steps: 100000
    batch: 4
    max_clips: 8
