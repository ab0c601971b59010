"""Annotations, footage, caches and training samples."""
