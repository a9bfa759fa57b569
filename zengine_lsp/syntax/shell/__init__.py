"""Takes a shell line apart, and says what each of its commands does. It runs nothing."""
