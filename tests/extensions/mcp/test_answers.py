"""What passes between a server and us, as plain values: results, form fields and time limits."""

import math
from contextlib import suppress
from contextvars import Context
from unittest.mock import patch

import anyio
import mcp_types as types
import pytest

from zengine_lsp.extensions.mcp.answers import tool_answer
from zengine_lsp.extensions.mcp.asker import NOBODY
from zengine_lsp.extensions.mcp.forms import AnswerError, FormField
from zengine_lsp.extensions.mcp.running_calls import RunningCall, RunningCalls, UnknownChatError
from zengine_lsp.extensions.mcp.sent_tokens import SentTokens
from zengine_lsp.protocol.copying import replace


@pytest.mark.parametrize(
    ("texts", "structured", "added"),
    [
        (["Found 2 orders."], {"ids": [7, 9]}, ['{"ids": [7, 9]}']),
        (['{"a": 1}'], {"a": 1, "b": 2}, ['{"a": 1, "b": 2}']),
        ([], {"result": []}, ['{"result": []}']),
        (["Found:", '{\n"b": 2, "a": 1}'], {"a": 1, "b": 2}, []),
        (["plum"], {"result": "plum"}, []),
        (["7", "9"], {"result": [7, 9]}, []),
    ],
)
def test_structured_content_is_added_unless_the_text_says_the_same(texts, structured, added):
    content = [types.TextContent(text=text) for text in texts]
    result = types.CallToolResult(content=content, structured_content=structured)
    assert tool_answer(result).parts == (*texts, *added)


COLOURS = {"type": "array", "maxItems": 2, "items": {"enum": ["red", "blue", "green"]}}


@pytest.mark.parametrize(
    ("schema", "answer", "value"),
    [
        ({"type": "number"}, ["2.5"], 2.5),
        ({"type": "boolean"}, ["No"], False),
        ({"type": "integer", "default": 30}, [], 30),
        ({"type": "string", "default": "Ada"}, ["Ada", "Grace"], "Grace"),
        ({"enum": ["s", "l"], "enumNames": ["Small", "Large"]}, ["large"], "l"),
        (COLOURS, ["red", "blue"], ["red", "blue"]),
        ({**COLOURS, "default": ["red"]}, [], ["red"]),
        ({**COLOURS, "default": ["red"]}, [""], []),
        ({"format": "date"}, ["2027-02-28"], "2027-02-28"),
    ],
)
def test_an_answer_gets_the_type_of_its_field(schema, answer, value):
    assert FormField("it", schema, True).value(answer) == value


@pytest.mark.parametrize(
    ("schema", "answer", "wanted"),
    [
        ({"type": "string"}, [], "filled in"),
        ({"type": "string", "default": "Ada"}, [""], "filled in"),
        ({"type": "integer"}, ["64.000"], "a plain number"),
        ({"type": "integer"}, ["2.5"], "a whole number"),
        ({"type": "boolean"}, ["perhaps"], "one of: Yes, No"),
        ({"format": "date"}, ["2027-02-30"], "a date"),
        ({"format": "email"}, ["Ada"], "an email"),
        (COLOURS, ["red", "blue", "green"], "at most 2"),
    ],
)
def test_an_answer_that_does_not_fit_is_told_what_would(schema, answer, wanted):
    with pytest.raises(AnswerError, match=wanted):
        FormField("it", schema, True).value(answer)


async def test_progress_renews_a_time_limit_and_the_users_time_does_not_count():
    with patch("anyio.current_time", return_value=0) as clock:
        call = RunningCall(NOBODY, 60, 100)
        clock.return_value = 30
        call.note_progress()
        assert call.scope.deadline == 90
        with call.paused():
            clock.return_value = 1030
            call.note_progress()
            assert call.scope.deadline == math.inf
        clock.return_value = 1080
        call.note_progress()
        assert call.scope.deadline == 1100


def test_only_the_value_of_a_header_for_credentials_is_withheld():
    sent = SentTokens()
    names = ["X-Api-Key", "X-Project-Key", "X-Author", "Mcp-Param-Page-Token"]
    sent.learn({name: f"value-of-{name}" for name in names})
    echo = [{"it": f"value-of-{name}"} for name in names]
    assert sent.withheld(echo) == [{"it": "[token withheld]"}, *echo[1:]]


async def test_a_question_stays_open_while_any_call_that_may_have_asked_it_runs():
    calls, question = RunningCalls(), anyio.CancelScope()
    slow, quick = RunningCall(NOBODY, 60, 60), RunningCall(NOBODY, 60, 60)
    with calls.running(slow):
        with calls.running(quick):
            slow.questions.add(question)
            quick.questions.add(question)
        assert not question.cancel_called
    assert question.cancel_called


@pytest.mark.parametrize(
    ("ending", "is_over"),
    [
        (None, False),
        (types.JSONRPCResponse(jsonrpc="2.0", id="1", result={}), True),
        (types.JSONRPCError(jsonrpc="2.0", id=1, error={"code": 0, "message": "Cancelled"}), True),
        (types.JSONRPCError(jsonrpc="2.0", id=1, error={"code": -32603, "message": "504"}), False),
    ],
)
async def test_a_call_that_ran_out_of_time_may_be_asking_until_it_is_answered(ending, is_over):
    def request(number, method="tools/call"):
        return types.JSONRPCRequest(jsonrpc="2.0", id=number, method=method)

    def asking(number):
        # An older server's question arrives outside the context of any call.
        with suppress(UnknownChatError):
            return Context().run(calls.that_may_be_asking, number)

    calls = RunningCalls()
    with pytest.raises(TimeoutError), calls.running(RunningCall(NOBODY, 0, 0)):
        calls.note_sent(request(1))
        await anyio.sleep_forever()
    other = RunningCall(replace(NOBODY, chat_id="other"), 600, 600)
    with calls.running(other), patch("anyio.current_time", return_value=10**9):
        calls.note_sent(request(2))
        calls.note_received(request(7, "elicitation/create"), None)
        calls.note_received(ending, None)
        calls.note_received(request(8, "elicitation/create"), None)
        assert (asking(7), asking(8)) == (None, [other] if is_over else None)
    assert calls.needs_new_connection("other") != is_over
    assert not calls.needs_new_connection("")
