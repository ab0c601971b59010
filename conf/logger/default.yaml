defaults:
  - csv
  - wandb
