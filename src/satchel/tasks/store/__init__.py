"""The task database, and what it holds."""
