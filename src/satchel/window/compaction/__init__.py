"""What a view gives up, and when."""
