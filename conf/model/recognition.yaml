# The recognition network alone. It classifies the true tubes, or with init= a trained TPN's proposals.
defaults:
  - tcnn
  - _self_

stages: [recognition_init]
