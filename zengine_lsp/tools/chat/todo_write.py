"""The TodoWrite tool: replaces the agent's checklist."""

from typing import Literal

from pydantic import Field

from zengine_lsp.protocol.plan import Todo
from zengine_lsp.text.wording import counted
from zengine_lsp.tools.tool import Arguments, Tool, ToolContext, ToolError, ToolOutput


class TodoArgument(Arguments):
    content: str = Field(min_length=1)
    status: Literal["pending", "in_progress", "completed"]


class TodoWriteArguments(Arguments):
    todos: tuple[TodoArgument, ...] = Field(max_length=100)


class TodoWrite(Tool[TodoWriteArguments]):
    name = "TodoWrite"
    arguments = TodoWriteArguments

    def title(self, arguments: TodoWriteArguments, context: ToolContext) -> str:
        current = (todo.content for todo in arguments.todos if todo.status == "in_progress")
        return next(current, counted(len(arguments.todos), "todo"))

    async def run(self, arguments: TodoWriteArguments, context: ToolContext) -> ToolOutput:
        statuses = [todo.status for todo in arguments.todos]
        if (running := statuses.count("in_progress")) > 1:
            raise ToolError(
                f"{running} todos are in_progress, so the list was not changed. Mark one at most."
            )
        context.chat.set_todos(
            tuple(Todo(content=todo.content, status=todo.status) for todo in arguments.todos)
        )
        summary = f"{statuses.count('completed')} of {len(statuses)} done"
        return ToolOutput(f"Todos saved: {summary}.", summary)
