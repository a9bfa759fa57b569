"""Going back: rewinds, reverts and the review of changes."""
