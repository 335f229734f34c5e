"""Reading scans and tables, and writing files safely."""
