"""Dementia severity, learned as a ranking of patients by their regional features."""
