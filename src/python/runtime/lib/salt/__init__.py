"""What trees import from Salt, on top of Brine. A name that is not here raises an error that says so."""
