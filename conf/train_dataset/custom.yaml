defaults:
  - /dataset/custom@_here_
  - _self_

test_share: 0.0
