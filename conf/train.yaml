# Later entries override earlier ones. A model brings setup/MODEL/DATASET.yaml with it, if there is one.
defaults:
  - _self_
  - model: tcnn
  - encoder: c3d
  - trainer: default
  - callbacks: default
  - logger: default
  - dataset: synthetic
  - experiment: null
  - debug: null

seed: 0
output: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}
resume: null  # the folder of an unfinished run
init: null  # a model.ckpt to fine-tune; its encoder replaces the encoder group
max_steps: null  # cuts every stage short

data:
  validation: 0.1  # the share of training videos held out to select weights
  max_videos: null  # of each split
  workers: auto  # loader processes: none on a CPU, up to 8 on a GPU
  cache_gb: 30

hydra:
  run:
    dir: ${output}
  sweep:
    dir: ${output}
  output_subdir: null
  job:
    name: train
  job_logging:
    formatters:
      plain:
        format: "%(message)s"
    handlers:
      console:
        formatter: plain
    loggers:
      httpx:
        level: WARNING
      httpx2:
        level: WARNING
  help:
    template: |
      Train a model, then test it.

      usage: tubecnn train [GROUP=OPTION ...] [KEY=VALUE ...]     (-m sweeps over KEY=A,B,C)

      == Groups ==
      $APP_CONFIG_GROUPS
      == Settings ==
      $CONFIG
