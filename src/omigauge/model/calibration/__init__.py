"""Estimate the model from a pilot: each block's factors, which are shared, and their effects."""
