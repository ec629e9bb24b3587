"""The skeleton of a tree, and what a change touches."""
