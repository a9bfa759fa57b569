"""The runs of a project's checks, which are the evidence for a receipt."""
