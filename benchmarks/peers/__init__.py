"""Our models in PyTorch, with the same sizes, recipes and shortcuts. RecBole stands apart."""
