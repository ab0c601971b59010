defaults:
  - /dataset/jhmdb@_here_
