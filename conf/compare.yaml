defaults:
  - common
  - _self_

runs: ???
metrics: null

hydra:
  job:
    name: compare
  help:
    template: |
      Tabulate runs and sweeps: the settings that differ, and the mean and spread over seeds and splits.

      usage: tubecnn compare runs=DIR [output=DIR]

        runs=[DIR,DIR]                          several folders; each is searched to any depth
        metrics=[val/accuracy,test/accuracy]    the table's columns; the CSV has every metric
