# Twice as fast again, but blind to a motion that repeats within half a second.
defaults:
  - dinov2_base
  - _self_

frame_step: 8
