defaults:
  - default
  - _self_

mining:
  _target_: tubecnn.callbacks.mining.HardNegativeMining
  positives: 32  # anchors in each step of the TPN's update
  random_negatives: null  # as many as keep schedule.tpn.negatives, which in the paper's set-up is 16
  hard_negatives: 16
  pool: 0.25  # the share of the negative clips that is kept, highest scores first
  clips: 2  # from the pool, added to each batch
