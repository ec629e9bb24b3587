"""The code index: what is kept of each file between commands."""
