# @package _global_
# T-CNN (Hou, Chen and Shah, 2017). The values are the paper's, wherever it gives one.
defaults:
  - _self_
  - optional /setup/tcnn: ${dataset}

model:
  name: tcnn
  part: boxes  # of a dataset's annotations
  stages: [tpn_init, recognition_init, tpn_update, recognition_final]

clip:
  length: 8
  size: [300, 400]  # height, width; frames are stretched to it

tpn:
  anchors: 12
  channels: 512
  dilations: [1]  # one 3x3 convolution for each, before the anchors are scored
  proposals: 40  # kept for each clip
  nms_iou: 0.7
  sampling: max  # of ToI pooling: max, or align for RoIAlign
  margin: 0.0  # context pooled on each side of a box, as a share of its size
  top_size: 4  # the top cube is pooled to 4x4
  skip_zoom: 2  # and each skip slice to twice that
  fused_channels: 512  # of the 1x1 convolution: 512x4x4 = 8192
  hidden: [4096, 4096]

recognition:
  sampling: max
  reduction: max  # over time: max; mean; moments (means and the standard deviation); or trend (also the slope)
  bins: 1  # in time
  size: 4
  margin: 0.0
  normalize: none  # l2, or standard: each feature by its training mean and variance, then L2
  hidden: [4096, 4096]
  dropout: 0.5

linking:
  trim: true  # false is the paper's: every tube spans its video
  min_actionness: 0.02  # linking stops when no proposal is left above this
  min_overlap: 0.1  # between one clip's last box and the next one's first, when trimming
  link_cost: 1.0  # when trimming, a path takes in a clip if actionness plus that overlap exceeds this
  distinct_iou: 0.3  # proposals that overlap a path by more are the same actor
  max_paths: 40  # in each window
  active_ratio: 0.4  # a frame is active above this share of its path's peak score
  max_gap: 8  # inactive frames that do not end a tube
  min_frames: 4
  prior_frames: 4  # a tube's score is its summed frame scores over its length plus this
  window: 64  # clips settled at a time
  lookahead: 8  # further clips seen before that
  nms_iou: 0.3  # between tubes of one class
  min_score: 0.001

schedule:
  update_steps: 1.0  # the steps of stages 3 and 4, as a share of those of stages 1 and 2
  tpn_update_lr: 1.0  # the rate of stage 3, as a share of stage 1's
  tpn:
    steps: 50000
    batch: 4  # clips
    optimizer: sgd  # with momentum 0.9; or adamw
    lr: 1e-3
    weight_decay: 5e-4
    warmup: 0.0  # a share of the steps
    decay: step  # tenfold after 60 % of the steps; or cosine, or constant
    validations: 10  # in each stage; also the points that resume= goes back to
    flip: true
    positive_iou: 0.7
    negative_iou: 0.7
    negatives: 1  # sampled for each positive anchor
    refined: 8  # positive boxes of each clip that train skip pooling
    jitter: 0.05  # noise on those boxes, as a share of their size
  recognition:
    steps: 50000
    batch: 1  # videos
    max_clips: 4  # of each video in a step
    optimizer: sgd
    lr: 1e-3
    weight_decay: 5e-4
    warmup: 0.0
    decay: step
    validations: 10
    flip: true
    proposals: 40  # best paths by Eq. 2, beside the true tubes and the distinct proposals
    foreground_iou: 0.5
    loss: cross_entropy  # or squared
    jitter: 0.0
