"""The search index: what it holds, how a query is scored on it, and search by meaning."""
