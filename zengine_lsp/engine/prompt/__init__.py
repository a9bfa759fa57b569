"""What the model is told: the standing context, messages and attachments."""
