# Three times the work for each frame that it looks at, and far better at telling actions apart.
defaults:
  - dinov2
  - _self_

name: facebook/dinov2-with-registers-base
frame_step: 4
