"""TFLite and Circle, whose files differ only in their identifier and version."""
