"""Following names from file to file, with no build and no language server."""
