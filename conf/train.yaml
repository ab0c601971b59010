# Later entries override earlier ones. A model brings setup/MODEL/DATASET.yaml with it, if there is one.
defaults:
  - common
  - any_dataset
  - _self_
  - model: tcnn
  - encoder: c3d
  - trainer: default
  - callbacks: default
  - logger: default
  - train_dataset: null  # to train on another dataset than the one that is tested
  - dataset: synthetic
  - experiment: null
  - search: null
  - debug: null

seed: 0
resume: null  # the folder of an unfinished run
init: null  # a model.ckpt to fine-tune; its encoder replaces the encoder group
max_steps: null  # cuts every stage short
protocol: voc  # of average precision; or act
thresholds: []  # further IoUs at which to report video-mAP and temporal mAP
objective: null  # the validation metric that a search maximises, or auto for the model's main one

upload:  # to Weights & Biases, if it is online
  footage: false  # the report, which shows frames of the test videos
  checkpoint: false

data:
  validation: 0.1  # the share of training videos held out to select weights
  max_videos: null  # of each split
  workers: auto  # loader processes: none on a CPU, up to 8 on a GPU
  cache_gb: 30

hydra:
  job:
    name: train
  help:
    template: |
      Train a model, then test it.

      usage: tubecnn train [GROUP=OPTION ...] [KEY=VALUE ...]     (-m sweeps over KEY=A,B,C)

        experiment=fast dataset=custom dataset.root=DIR    your own videos, on a CPU
        max_steps=300                                      cut each stage short, for a first look
        resume=DIR, init=CKPT                              go on with a run, or fine-tune a model

      == Groups ==
      $APP_CONFIG_GROUPS
      == Settings ==
      $CONFIG
