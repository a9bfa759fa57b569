import pytest

from zengine_lsp.tools.arguments.coercion import mended

INTEGER, TEXT = {"type": "integer"}, {"type": "string"}
ROW = {"type": "object", "properties": {"n": INTEGER, "next": {"$ref": "#/$defs/Row"}}}


@pytest.mark.parametrize(
    ("schema", "given", "sent"),
    [
        (INTEGER, "5", 5),
        (INTEGER, 5.0, 5),
        (INTEGER, "five", "five"),
        ({"type": "number"}, "-2.5", -2.5),
        ({"type": "number"}, "NaN", "NaN"),
        ({"type": "boolean"}, "False", False),
        (TEXT, 2.5, "2.5"),
        (TEXT, True, "true"),
        (TEXT, "[1]", "[1]"),
        (TEXT, {"a": 1}, '{\n  "a": 1\n}'),
        ({"type": ["integer", "null"]}, "5", 5),
        ({"anyOf": [INTEGER, {"type": "null"}]}, "5", 5),
        ({"anyOf": [INTEGER, TEXT]}, "5", "5"),
        ({"enum": [1, 2]}, "2", 2),
        ({"type": "array", "items": INTEGER}, '["1", 2]', [1, 2]),
        ({"type": "array", "items": TEXT}, "a.txt", ["a.txt"]),
        ({"type": "array", "prefixItems": [TEXT, INTEGER]}, [1, "2"], ["1", 2]),
        ({"$ref": "#/$defs/Row"}, '{"n": "1", "next": {"n": "2"}}', {"n": 1, "next": {"n": 2}}),
        ({"type": "object", "additionalProperties": TEXT}, {"port": 80}, {"port": "80"}),
        ({"$ref": "#/properties/value"}, "5", "5"),
        ({}, "5", "5"),
    ],
)
def test_an_argument_takes_the_type_of_its_schema(schema, given, sent):
    result = mended({"value": given}, {"properties": {"value": schema}, "$defs": {"Row": ROW}})
    assert repr(result["value"]) == repr(sent)
