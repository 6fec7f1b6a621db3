"""Populations, privacy costs and policies."""
