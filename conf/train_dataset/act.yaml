defaults:
  - /dataset/act@_here_
