"""What a harness keeps in its settings files, and what Satchel would put there. Nothing here writes."""
