"""Fitting the label c to a tracer or scanner that the model has not seen."""
