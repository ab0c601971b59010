defaults:
  - /dataset/ucf101_24@_here_
