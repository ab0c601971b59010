wandb:
  _target_: pytorch_lightning.loggers.WandbLogger
  save_dir: ${hydra:runtime.output_dir}
  project: tubecnn
  entity: null
  mode: ${oc.env:WANDB_MODE,offline}  # online sends the config and metrics to your account
