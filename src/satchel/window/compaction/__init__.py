"""What a view gives up, and what stands in for it."""
