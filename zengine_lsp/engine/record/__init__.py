"""A chat's record: its journal, the state that is folded from it, and its open cards."""
