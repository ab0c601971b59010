# @package _global_
# JDD (Cao, Zhang, Zhang and Lu, 2016). The values are the paper's, wherever it gives one.
defaults:
  - _self_
  - optional /setup/jdd: ${dataset}

model:
  name: jdd
  part: joints  # of a dataset's annotations
  joints: annotated  # or estimated, by a head trained on them; or the path of another estimator's output
  # Each gets a classifier, and their scores are averaged. LAYER is a cube's name, top or skip.
  #   point:LAYER  cube:LAYER         at each joint: one cell, or the 3x3x3 around it
  #   box:LAYER                       4x4 bins of the box around the joints
  #   flat:LAYER  max:LAYER  fc6  fc7  the baselines without joints
  #   coordinates  pose               the joints alone: as they are, or as limb directions, lengths and speeds
  features: [point:top]
  clips: overlapping  # by half; or three: first, middle and last; or adjacent
  crop: [112, 112]  # the centre of clip.size, or null
  mapping: coordinate  # or ratio
  offscreen: edge  # a joint outside the crop pools the nearest edge; or zero
  invisible: zero  # a hidden joint gives zeros; or keep, to pool wherever its coordinates say
  aggregation: mean  # over clips; or max_min; or moments, over frames
  flip: false  # also fit on mirrored videos
  classifier: svm  # or hmm, on the sequence of clips
  svm:
    costs: [0.3, 1, 3, 10]  # for descriptors scaled to a variance of 1
    folds: 5
  hmm:
    components: 64  # of the PCA
    states: 6
    iterations: 10
  finetune: false  # first train the encoder to classify clips
  protocol: split  # or subjects: leave one subject out
  joint_head:
    channels: 128
    dilations: [1, 2, 1]
    dropout: 0.1

clip:
  length: 16
  size: [128, 171]  # height, width; frames are stretched to it

data:
  validation: 0.0  # the SVM cross-validates instead

schedule:
  finetune:
    steps: 5000
    batch: 30
    optimizer: sgd
    lr: 3e-4
    weight_decay: 5e-4
    warmup: 0.0
    decay: constant
    validations: 5
    flip: true
  joints:
    steps: 1000
    batch: 4
    optimizer: adamw
    lr: 2e-3
    weight_decay: 0.05
    warmup: 0.05
    decay: cosine
    validations: 2
    flip: true
