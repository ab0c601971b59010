# @package _global_
# What section 6.1 compares ToI pooling with: C3D fine-tuned on clips, then a linear SVM on their fc6.
defaults:
  - override /model: jdd
  - override /dataset: ucf101

model:
  features: [fc6]
  finetune: true

schedule:
  finetune:
    steps: 20000
