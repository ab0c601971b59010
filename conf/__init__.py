"""Hydra configs, installed as tubecnn.conf."""
