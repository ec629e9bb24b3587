"""Splitting a large request into tasks."""
