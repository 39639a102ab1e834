"""The study file, its grid, the runner and the store."""
