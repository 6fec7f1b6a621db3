"""Reading logs, filtering, holding out, and the named and synthetic data sets."""
