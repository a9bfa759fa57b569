"""Reads the pydantic models of the protocol into a `schema.Protocol`."""

import ast
import importlib
import inspect
import pkgutil
import typing
from collections.abc import Iterable
from itertools import pairwise
from types import NoneType, UnionType
from typing import Annotated, Literal, get_args, get_origin

from pydantic.alias_generators import to_camel

from scripts.generate import schema
from zengine_lsp import protocol
from zengine_lsp.protocol import editor, events, methods
from zengine_lsp.protocol.base import JsonObject, Value

_SCALARS: dict[object, schema.Primitive] = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    JsonObject: "object",
}


def read_protocol() -> schema.Protocol:
    reader = _Reader()
    # What a client sends is read first: there, a field with a default may be left out.
    reader.shape(editor.InitializationOptions)
    for method in methods.METHODS:
        reader.shape(method.params if method.sender == "client" else method.result)
    reader.defaults_are_optional = False
    for method in methods.METHODS:
        reader.shape(method.result if method.sender == "client" else method.params)
    reader.shape(events.Envelope)
    reader.shape(events.Event)

    event_models = get_args(get_args(events.Event)[0])
    return schema.Protocol(
        requests=tuple(_request(method) for method in methods.METHODS),
        event_method=methods.EVENT,
        event_rule=_one_line((events.__doc__ or "").partition("\n")[2]),
        events=tuple(reader.records[model.__name__] for model in event_models),
        records=tuple(reader.records[name] for name in sorted(reader.records)),
        aliases=tuple(reader.aliases[name] for name in sorted(reader.aliases)),
    )


class _Reader:
    """Turns annotations into shapes, and collects the named types that they reach."""

    def __init__(self) -> None:
        self.records: dict[str, schema.Record] = {}
        self.aliases: dict[str, schema.Alias] = {}
        self.defaults_are_optional = True
        self._alias_names = dict(_declared_aliases())
        self._models: dict[str, type[Value]] = {}

    def shape(self, annotation: object) -> schema.Shape:
        name = self._alias_names.get(annotation)
        if name is None:
            return self._structure(annotation)
        self.aliases[name] = schema.Alias(name, self._structure(annotation))
        return schema.Named(name)

    def _structure(self, annotation: object) -> schema.Shape:
        origin, arguments = get_origin(annotation), get_args(annotation)
        if annotation in _SCALARS:
            return schema.Scalar(_SCALARS[annotation])
        if origin is Annotated:
            return self.shape(arguments[0])
        if origin is Literal:
            return _one_of(schema.Constant(value) for value in arguments)
        if origin in (typing.Union, UnionType):
            return _one_of(self.shape(member) for member in arguments if member is not NoneType)
        if origin is tuple and arguments[1:] == (...,):
            return schema.ListOf(self.shape(arguments[0]))
        if isinstance(annotation, type) and issubclass(annotation, Value):
            self._add_record(annotation)
            return schema.Named(annotation.__name__)
        raise TypeError(f"The generator has no spelling for {annotation!r}. Add one in reader.py.")

    def _add_record(self, model: type[Value]) -> None:
        name = model.__name__
        if name in self._models:
            if self._models[name] is not model:
                raise TypeError(f"Two models of the protocol are named {name}. Rename one.")
            return
        self._models[name] = model
        annotations = typing.get_type_hints(model, include_extras=True)
        descriptions = _field_descriptions(model)
        fields = []
        for field_name, field in model.model_fields.items():
            annotation = annotations[field_name]
            shape = self.shape(annotation)
            has_default = not field.is_required() and not isinstance(shape, schema.Constant)
            nullable = NoneType in get_args(annotation)
            optional = nullable or (has_default and self.defaults_are_optional)
            description = descriptions.get(field_name, "")
            fields.append(schema.Field(to_camel(field_name), shape, optional, description))
        self.records[name] = schema.Record(name, _one_line(model.__doc__ or ""), tuple(fields))


def _request(method: methods.Method) -> schema.Request:
    return schema.Request(
        name=method.name,
        sender=method.sender,
        summary=_one_line(method.summary),
        params=method.params.__name__,
        result=method.result.__name__,
    )


def _declared_aliases() -> Iterable[tuple[object, str]]:
    for found in pkgutil.iter_modules(protocol.__path__):
        module = importlib.import_module(f"{protocol.__name__}.{found.name}")
        for name, value in vars(module).items():
            if get_origin(value) in (Literal, Annotated):
                yield value, name


def _field_descriptions(model: type[Value]) -> dict[str, str]:
    """Attribute docstrings, which exist only in the source."""
    descriptions = {}
    for base in reversed(model.__mro__):
        if not issubclass(base, Value):
            continue
        definition = ast.parse(inspect.getsource(base)).body[0]
        assert isinstance(definition, ast.ClassDef)
        for pair in pairwise(definition.body):
            match pair:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    descriptions[name] = _one_line(text)
                case _:
                    pass
    return descriptions


def _one_of(shapes: Iterable[schema.Shape]) -> schema.Shape:
    members = tuple(shapes)
    return members[0] if len(members) == 1 else schema.OneOf(members)


def _one_line(text: str) -> str:
    return " ".join(text.split())
