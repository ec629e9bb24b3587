"""What one file says about its names: where each is bound, to what, and where it is used."""
