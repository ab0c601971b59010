dataset:
  classes: null  # a subset, as [run,wave]
