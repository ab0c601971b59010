# What every command has.
output: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}

hydra:
  run:
    dir: ${output}
  sweep:
    dir: ${output}
    subdir: ${job_name:${hydra.overrides.task}}
  output_subdir: null
  callbacks:
    summary:
      _target_: tubecnn.cli.sweep.SweepSummary
  job_logging:
    formatters:
      plain:
        format: "%(message)s"
    handlers:
      console:
        formatter: plain
      file:
        encoding: utf-8
        errors: backslashreplace
    loggers:
      httpx:
        level: WARNING
      httpx2:
        level: WARNING
