"""A tree as one document."""
