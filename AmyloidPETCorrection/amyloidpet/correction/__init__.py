"""Running the generator on a scan."""
