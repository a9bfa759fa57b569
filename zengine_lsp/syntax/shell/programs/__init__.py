"""What common programs do with their arguments."""
