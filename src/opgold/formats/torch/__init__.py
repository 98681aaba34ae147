"""PyTorch's models: a module that a function makes, and an exported program in a .pt2 file."""
