"""What calls changed on disk, and how to put it back."""
