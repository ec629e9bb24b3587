"""A reference or a question, turned into text."""
