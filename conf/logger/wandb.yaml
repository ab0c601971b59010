wandb:
  _target_: pytorch_lightning.loggers.WandbLogger
  save_dir: ${hydra:runtime.output_dir}
  project: tubecnn
  entity: null
  mode: ${oc.env:WANDB_MODE,offline}  # online sends the config and metrics to your account
  name: null  # by default the run's folder
  group: null  # by default the sweep's folder
  save_code: false
