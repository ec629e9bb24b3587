"""The symbols that a file defines."""
