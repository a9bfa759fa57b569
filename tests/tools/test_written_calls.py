"""Which replies were meant as calls, and which only talk about them."""

import pytest

from zengine_lsp.protocol.messages import TextPart, UserMessage
from zengine_lsp.protocol.tools import TOOL_NAMES
from zengine_lsp.tools.arguments.written_calls import is_written_call

JSON = '{"name": "Read", "arguments": {"file_path": "notes.txt"}}'
XML = "<function=Read>\n<parameter=file_path>\nnotes.txt\n</parameter>\n</function>"
CALLS = [
    f"<tool_call>\n{XML}\n</tool_call>",
    f"{XML}\n</tool_call>",
    f"<tool_call>{JSON}</tool_call>",
    f"<tool_call>\n{JSON[:30]}",
    "<tool_call>",
    "notes.txt\n</parameter>\n</function>\n</tool_call>",
    '<function=Read>{"file_path": "notes.txt"}</function>',
    '<invoke name="Read">\n<parameter name="file_path">notes.txt</parameter>\n</invoke>',
    '<minimax:tool_call>\n<invoke name="Read">',
    f"[TOOL_CALLS][{JSON}]",
    '[TOOL_CALLS]Read[ARGS]{"file_path": "notes.txt"}',
    '<|python_tag|>{"name": "Read", "parameters": {"file_path": "notes.txt"}}<|eom_id|>',
    "<\uff5ctool▁calls▁begin\uff5c><\uff5ctool▁call▁begin\uff5c>function<\uff5ctool▁sep\uff5c>Read\n"
    '```json\n{"file_path": "notes.txt"}\n```<\uff5ctool▁call▁end\uff5c>',
    '<|tool_call_begin|>functions.Read:0<|tool_call_argument_begin|>{"file_path": "notes.txt"}',
    "<tool_call>Read\n<arg_key>file_path</arg_key>\n<arg_value>notes.txt</arg_value>",
    '<|channel|>commentary to=functions.Read <|constrain|>json<|message|>{"file_path": "n"}',
    JSON,
    JSON[:-8],
    f"[{JSON}, {JSON}]",
    f"```json\n{JSON}\n```",
    f"```xml\n<tool_call>\n{XML}\n</tool_call>\n```",
    '{"arguments": {"path": "notes.txt"}, "name": "read_file"}',
    '{"type": "function", "function": {"name": "Read", "arguments": "{}"}}',
    "{'tool': 'Bash', 'command': 'ls'}",
    '[Read(file_path="notes.txt")]',
    '```tool_code\nprint(default_api.Read(file_path="notes.txt"))\n```',
    "<read_file>\n<path>notes.txt</path>\n</read_file>",
    'Action: Read\nAction Input: {"file_path": "notes.txt"}',
    "<function=Write>\n<parameter=content>\nFor example:\n```\nx\n```\n</parameter>\n</function>",
]


def is_call(reply, request="Which fruit do we grow?", seen=""):
    history = [UserMessage(content=(TextPart(text=request), TextPart(text=seen)))]
    return is_written_call(reply, TOOL_NAMES, [request], history)


@pytest.mark.parametrize("markup", CALLS)
def test_markup_that_ends_a_reply_is_a_call(markup):
    for lead_in in ("", "I will open it.\n\n", "Ich öffne die Datei:\n"):
        assert is_call(lead_in + markup), lead_in


@pytest.mark.parametrize(
    ("reply", "request_"),
    [
        (f"{XML}\n\nThe file says damson.", "Which fruit?"),
        (f"Let me look.\n```json\n{JSON}\n```\nThen I can answer.", "Which fruit?"),
        (f"I'll open the parser.\n{XML}", "Why does our <tool_call> parser fail?"),
        (XML, "Fix the tool call parser"),
        (f"The format may be wrong, for example.\n\n{XML}", "Fix the JSON format"),
    ],
)
def test_words_around_a_call_do_not_hide_it(reply, request_):
    assert is_call(reply, request_)


@pytest.mark.parametrize(
    ("reply", "request_"),
    [
        (f"Qwen writes this:\n```xml\n{XML}\n```", "How does Qwen call a tool?"),
        (f"```\n<tool_call>{JSON}</tool_call>\n```", "Show me a Hermes tool call, nothing else"),
        (f"It is a call of Read:\n{XML}\nThe server parses it.", "What is <function=Read>?"),
        (f"So sieht es aus:\n```json\n{JSON}\n```\nDer Server liest es.", "Wie sieht das aus?"),
        (f"For example:\n```json\n{JSON}\n```", "What does the endpoint take?"),
        (f"The log has `<tool_call>{JSON}</tool_call>` in it.", "What went wrong?"),
        ("It wraps each call in <tool_call> and </tool_call> tags.", "What does the parser do?"),
        ("The marker is [TOOL_CALLS], and Llama has <|python_tag|> instead.", "Which marker?"),
        (f"I'll use this fixture:\n```python\nREPLY = '{JSON}'\n```", "Suggest a test"),
        ('```json\n{"name": "orchard", "arguments": {"a": 1}}\n```', "Give me the JSON"),
        ('{"name": "search", "version": "1.0.0"}', "Give me the JSON"),
        ('{"name": "Read", "parameters": {"type": "object"}}', "Give me the schema"),
        ("```xml\n<function>\n<parameter>a</parameter>\n</function>\n```", "Give me the XML"),
        ("```python\nread_file(path='a.txt')\n```", "How do I use our helper?"),
        ("Use Read(file_path) for that.", "Which tool reads?"),
    ],
)
def test_an_answer_about_markup_is_no_call(reply, request_):
    assert not is_call(reply, request_)


@pytest.mark.parametrize("form", ["{}", "The file has:\n{}", "```\n{}\n```"])
def test_markup_that_was_read_from_a_file_is_a_quotation(form):
    numbered = "\n".join(f"{n}\t{line}" for n, line in enumerate(XML.splitlines(), 1))
    assert not is_call(form.format(XML), "What is in log.txt?", numbered)
    assert is_call(XML.replace("notes.txt", "other.txt"), "What is in log.txt?", numbered)
