# @package _global_
# Give the space on the command line, as in 'schedule.tpn.lr=tag(log,interval(1e-4,1e-2))'.
defaults:
  - override /hydra/sweeper: optuna

objective: auto

hydra:
  mode: MULTIRUN
  sweeper:
    direction: maximize
    n_trials: 20
    n_jobs: 1
    max_failure_rate: 1.0  # a diverged trial must not end the search
    sampler:
      seed: 0  # the same command then finds its finished trials
