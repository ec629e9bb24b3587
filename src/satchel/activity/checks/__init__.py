"""Tests, builds and linters, and how they went."""
