"""The ways in from PyTorch. Both have PyTorch differentiate, and translate its ATen operators."""
