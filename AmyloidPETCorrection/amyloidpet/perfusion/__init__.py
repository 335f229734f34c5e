"""ASL perfusion and its partial-volume correction."""
