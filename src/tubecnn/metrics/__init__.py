"""Scores for detections; they know nothing of the model."""
