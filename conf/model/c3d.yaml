# @package _global_
# The baseline of T-CNN's section 6.1: C3D fine-tuned on clips, then a linear SVM on their mean fc6.
defaults:
  - jdd
  - _self_

model:
  features: [fc6]
  finetune: true

schedule:
  finetune:
    steps: 20000
