"""Spatial normalisation, regional SUVR and Centiloid."""
