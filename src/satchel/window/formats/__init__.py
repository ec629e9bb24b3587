"""Each provider's messages and usage reports, read into neutral records."""
