# @package _global_
# The paper's set-up for long activities, at the size of the generated videos.
defaults:
  - synthetic
  - _self_

model:
  classifier: hmm
  protocol: subjects
