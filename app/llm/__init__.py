"""The only package that calls a model."""
