"""What git can say about a checkout. None of it starts a program that git's settings name."""
