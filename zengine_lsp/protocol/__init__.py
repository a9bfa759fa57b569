"""The vocabulary: frozen values that every other package speaks. No behaviour, no I/O."""
