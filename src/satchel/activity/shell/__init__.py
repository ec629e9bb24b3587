"""What a shell line runs, reads and writes."""
