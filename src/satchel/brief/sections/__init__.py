"""What each part of a brief may say, and what each line is worth."""
