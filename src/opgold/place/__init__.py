"""`opgold place`: which of a model's nodes each accelerator takes, without a device, a golden or a run."""
