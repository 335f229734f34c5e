"""Image quality, agreement and reading studies."""
