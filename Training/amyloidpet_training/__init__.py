"""Simulation, training, calibration and evaluation for amyloidpet."""
