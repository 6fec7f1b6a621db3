"""Andrich's rating scale model. K is categories, I pieces, and a row has one appetite."""
