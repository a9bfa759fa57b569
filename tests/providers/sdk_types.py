"""Checks a request body against the types of its official SDK, allowing no unknown field.

Pydantic is not used for this: it checks `Iterable` fields only when they are consumed, and the
SDKs' own models ignore unknown fields.
"""

import collections.abc
import functools
import types
import typing

import ollama._types
import pydantic
import typing_extensions
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

_REQUEST_TYPES = {
    "anthropic": MessageCreateParamsStreaming,
    "openai_chat": CompletionCreateParamsStreaming,
    "openai_responses": ResponseCreateParamsStreaming,
}


class MismatchError(AssertionError):
    pass


def validate(kind, body):
    if kind != "ollama":
        _check(body, _REQUEST_TYPES[kind], "body")
        return
    # `ChatRequest` takes any mapping for these two, so they are checked on their own as well.
    _check(body, ollama._types.ChatRequest, "body")
    _check(body["options"], ollama._types.Options, "options")
    _check(body["messages"], list[ollama._types.Message], "messages")


def _expect(condition, path, problem):
    if not condition:
        raise MismatchError(f"{path}: {problem}")


def _check(value, expected, path):
    origin, arguments = typing.get_origin(expected), typing.get_args(expected)
    if expected in (object, typing.Any):
        return
    if isinstance(expected, typing_extensions.TypeAliasType):
        _check(value, expected.__value__, path)
    elif origin in (typing.Annotated, typing.Required, typing.NotRequired):
        _check(value, arguments[0], path)
    elif origin in (typing.Union, types.UnionType):
        _check_union(value, arguments, path)
    elif origin is typing.Literal:
        is_listed = any(type(value) is type(one) and value == one for one in arguments)
        _expect(is_listed, path, f"{value!r} is not one of {arguments}")
    elif origin in (dict, collections.abc.Mapping):
        _expect(isinstance(value, dict), path, "is not an object")
        for name, item in value.items():
            _check(item, arguments[1], f"{path}.{name}")
    elif origin is not None:
        _expect(isinstance(value, list), path, "is not a list")
        for position, item in enumerate(value):
            _check(item, arguments[0], f"{path}.{position}")
    elif expected is ollama._types.Image:
        _check(value, str, path)
    elif typing_extensions.is_typeddict(expected) or _is_ollama_model(expected):
        _check_fields(value, expected, path)
    else:
        accepted = (int, float) if expected is float else (expected,)
        _expect(type(value) in accepted, path, f"{value!r} is not of type {expected}")


def _is_ollama_model(expected):
    return issubclass(expected, pydantic.BaseModel) and expected.__module__.startswith("ollama")


def _check_union(value, alternatives, path):
    problems = []
    for alternative in alternatives:
        try:
            return _check(value, alternative, path)
        except MismatchError as problem:
            problems.append(str(problem))
    raise MismatchError(max(problems, key=lambda problem: problem.index(":")))


def _check_fields(value, expected, path):
    _expect(isinstance(value, dict), path, "is not an object")
    fields, required = _fields(expected)
    _expect(value.keys() <= fields.keys(), path, f"has unknown {value.keys() - fields.keys()}")
    _expect(required <= value.keys(), path, f"lacks {required - value.keys()}")
    for name, item in value.items():
        _check(item, fields[name], f"{path}.{name}")


@functools.cache
def _fields(expected):
    if typing_extensions.is_typeddict(expected):
        fields = typing_extensions.get_type_hints(expected, include_extras=True)
        origins = {name: typing.get_origin(hint) for name, hint in fields.items()}
        return fields, {name for name in fields if origins[name] is typing.Required}
    named = {field.alias or name: field for name, field in expected.model_fields.items()}
    required = {name for name, field in named.items() if field.is_required()}
    return {name: field.annotation for name, field in named.items()}, required
