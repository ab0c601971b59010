defaults:
  - common
  - any_dataset
  # A dataset may choose these four, which matter only in training.
  - model: null
  - encoder: null
  - callbacks: null
  - train_dataset: null
  - dataset: synthetic
  - _self_

model:
  part: all
previews: 24
save_videos: false
cache_gb: 30

hydra:
  job:
    name: check
  help:
    template: |
      Count, validate and preview a dataset, and write its annotations as tubes.json.

      usage: tubecnn check dataset=NAME [dataset.root=DIR] [dataset.split=N] [dataset.classes=[A,B]] [output=DIR]

        dataset=NAME       custom, ucf_sports, jhmdb, sub_jhmdb, ucf101_24, ucf101, thumos14, penn_action, act, synthetic
        previews=24        how many videos to draw
        save_videos=true   write generated videos as files, which makes the output a dataset=custom
