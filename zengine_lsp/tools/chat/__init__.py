"""The tools that act on the chat itself: its plan, questions, todos, skills and subagents."""
