"""The oracle for PyTorch's models: eager PyTorch in float64, with noisy runs for the tolerance rule."""
