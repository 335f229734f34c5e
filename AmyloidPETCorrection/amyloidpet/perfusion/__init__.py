"""ASL perfusion, partial-volume correction and severity ranking."""
