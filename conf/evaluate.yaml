defaults:
  - common
  - any_dataset
  # A dataset may choose these four, which matter only in training.
  - model: null
  - encoder: null
  - callbacks: null
  - train_dataset: null
  - dataset: null
  - _self_

predictions: null
checkpoint: null
truth: null
dataset:
  gaps: null
model:
  part: all
protocol: voc
thresholds: []
device: auto
joints: null
cache_gb: 30

hydra:
  job:
    name: evaluate
  help:
    template: |
      Score any system's tubes, or a checkpoint, on the test videos.

      usage: tubecnn evaluate (predictions=FILE | checkpoint=FILE) (truth=FILE | dataset=NAME) [output=DIR]

        dataset.classes=[A,B]  and with dataset=, dataset.root=DIR and dataset.split=N
        protocol=voc           or act
        thresholds=[0.1,0.6]   further IoUs for video-mAP and temporal mAP
        device=auto            or cpu, cuda, cuda:1
        joints=FILE            for a JDD, in place of the dataset's
