"""The weighted CycleGAN and its training loop."""
