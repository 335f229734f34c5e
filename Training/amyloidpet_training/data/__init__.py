"""Manifests, pairs and the memory-mapped training set."""
