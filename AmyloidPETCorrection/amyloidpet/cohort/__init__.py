"""Many scans at once: finding them, running them resumably, and one table."""
