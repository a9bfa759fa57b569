"""What the model can call, one module for each tool."""
