"""LightningModules and the schedules that run them."""
