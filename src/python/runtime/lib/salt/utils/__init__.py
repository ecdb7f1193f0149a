"""See the package salt."""
