"""Parse bytes into rows. Delimiters, headers and columns are detected only in this package."""
