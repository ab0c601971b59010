# Three times the work for each frame that it looks at, and better at telling J-HMDB's actions apart.
defaults:
  - dinov2
  - _self_

name: facebook/dinov2-with-registers-base
frame_step: 4
