"""The label-conditioned Haar framelet generator and its model file."""
