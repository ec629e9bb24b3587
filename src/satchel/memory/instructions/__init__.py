"""Checking and starting a project's instruction files."""
