"""The actor that owns a chat, and takes its commands."""
