"""From what a model wrote to a call that can be checked: names, types and schemas."""
