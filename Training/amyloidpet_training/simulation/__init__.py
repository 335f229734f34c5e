"""Paired short and full scans from label maps, Poisson counts and OSEM."""
