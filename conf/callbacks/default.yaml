# Set an entry to null to drop it.
finite_loss:
  _target_: tubecnn.callbacks.finite_loss.FiniteLoss
progress:
  _target_: tubecnn.callbacks.progress.Progress
forecast:
  _target_: tubecnn.callbacks.forecast.Forecast
keep_best:
  _target_: tubecnn.callbacks.keep_best.KeepBest
gpu:
  _target_: tubecnn.callbacks.gpu.GpuScheduler
  jobs_per_gpu: 1
  min_free: 0.5  # of a job's share of the GPU's memory
