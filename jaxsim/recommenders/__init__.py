"""The models, their training, and ranking."""
