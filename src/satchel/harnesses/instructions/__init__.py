"""The instruction files that harnesses load."""
