"""What a call does, in the terms in which a user would ask for it: push, deploy, discard."""
