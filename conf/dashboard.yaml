defaults:
  - common
  - _self_

entity: ???
project: tubecnn

hydra:
  job:
    name: dashboard
  help:
    template: |
      Save a dashboard to your Weights & Biases project. It needs `wandb login`.

      usage: tubecnn dashboard entity=USER_OR_TEAM [project=tubecnn]
