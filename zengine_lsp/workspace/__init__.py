"""Files, editor buffers and processes."""
