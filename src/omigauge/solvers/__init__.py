"""Numerical methods, as plain functions on arrays."""
