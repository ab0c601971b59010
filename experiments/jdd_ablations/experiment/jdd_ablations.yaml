# @package _global_
# The paper's method on sub-JHMDB, with DINOv2 in place of C3D. Each ablation changes it in one respect.
defaults:
  - override /dataset: sub_jhmdb
  - override /encoder: dinov2
  - override /logger: csv

model:
  crop: null

clip:
  size: [168, 224]

hydra:
  mode: MULTIRUN
  sweep:
    subdir: ${hydra.runtime.choices.ablation}/${dataset.split}
  sweeper:
    params:
      +ablation: glob(*)
      dataset.split: 1,2,3
