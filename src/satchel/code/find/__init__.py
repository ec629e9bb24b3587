"""Searching a tree."""
