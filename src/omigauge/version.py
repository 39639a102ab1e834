"""The three versions: of the package, of its numbers, and of a run folder."""

VERSION = "0.1.0"
# Raise this with any change that alters a stored row, so that old rows are not reused.
NUMERICAL_VERSION = 1
# Raise this, and add a migration, with any change to what a run folder must hold.
FORMAT_VERSION = 1
