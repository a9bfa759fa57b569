"""AskUserQuestion: one form of multiple-choice questions."""

from typing import Any

from pydantic import Field, model_validator

from zengine_lsp.protocol.cards import Option, Question
from zengine_lsp.tools.tool import Arguments, Tool, ToolContext, ToolOutput


class OptionArguments(Arguments):
    label: str
    description: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_bare_label(cls, value: Any) -> Any:
        return {"label": value} if isinstance(value, str) else value


class QuestionArguments(Arguments):
    question: str
    header: str | None = Field(default=None, description="A word or two")
    options: list[OptionArguments] = Field(default_factory=list)
    multi_select: bool = Field(default=False, alias="multiSelect")


class AskArguments(Arguments):
    questions: list[QuestionArguments] = Field(min_length=1, max_length=4)


class AskUserQuestion(Tool[AskArguments]):
    name = "AskUserQuestion"
    arguments = AskArguments

    def title(self, arguments: AskArguments, context: ToolContext) -> str:
        return " ".join(asked.question for asked in arguments.questions)

    async def run(self, arguments: AskArguments, context: ToolContext) -> ToolOutput:
        questions = tuple(
            Question(
                question=asked.question,
                header=asked.header,
                options=tuple(
                    Option(label=option.label, description=option.description)
                    for option in asked.options
                ),
                multi_select=asked.multi_select,
            )
            for asked in arguments.questions
        )
        return await context.chat.ask(questions)
