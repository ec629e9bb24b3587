"""What fills a window."""
