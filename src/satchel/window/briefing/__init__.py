"""The text that stands in a view for old turns."""
