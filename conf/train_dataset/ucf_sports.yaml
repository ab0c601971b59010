defaults:
  - /dataset/ucf_sports@_here_
