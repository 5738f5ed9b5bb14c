"""Random kernels, run on several devices and compared byte for byte. `scripts/test_random.py` is the command."""
