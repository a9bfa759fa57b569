"""Each of Z Engine's requests, and document sync, with values that no editor should send."""

import random

from tests.support.model_server import say
from tests.support.watching import lay_out
from zengine_lsp.protocol import methods

INTERNAL_ERROR = -32603
TEXTS = ["", " ", "x", "\0", "\ud800", "../..", "a" * 5000, "file:///%00", "file://[", "/", "@\0"]
NUMBERS = [-1, 0, 1, 10**30]
ENDING_THE_CHAT = (methods.CLOSE, methods.DELETE)


def odd_value(schema, definitions, known, chance):
    """It mostly fits the schema, or it would get no further than validation."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return odd_value(chance.choice(choices), definitions, known, chance)
    if "const" in schema or "enum" in schema:
        return chance.choice(schema.get("enum") or [schema["const"]])
    if schema.get("type") == "array":
        return [odd_value(schema["items"], definitions, known, chance)] * chance.randint(0, 2)
    if schema.get("type") == "object":
        return {
            name: known[name]
            if name in known and chance.random() < 0.8
            else odd_value(field, definitions, known, chance)
            for name, field in schema.get("properties", {}).items()
        }
    values = {"string": TEXTS, "integer": NUMBERS, "boolean": [True, False]}
    return chance.choice(values.get(schema.get("type"), [None]))


def test_each_gets_an_answer_or_a_refusal_and_the_chat_goes_on(launch, project):
    lay_out(project, {"a.py": "x = 1\n"})
    client = launch(fallback=say("Ok."))
    client.open()
    known = client.chat | {"turnId": client.run("Go")["turnId"], "uri": (project / "a.py").as_uri()}
    served = [each for each in methods.METHODS if each.sender == "client"]
    chance, failures = random.Random(1), {}
    for method in [each for each in served if each not in ENDING_THE_CHAT] * 15:
        schema = method.params.model_json_schema()
        params = odd_value(schema, schema.get("$defs"), known, chance)
        error = client.request(method.name, params).get("error", {})
        if error.get("code") == INTERNAL_ERROR:
            failures[method.name, error["message"][:80]] = ascii(params)[:300]

        document = {"uri": chance.choice([known["uri"], *TEXTS]), "version": chance.choice(NUMBERS)}
        place = {"line": chance.randint(0, 9), "character": chance.randint(0, 9)}
        change = {"text": chance.choice(TEXTS), "range": {"start": place, "end": place}}
        sync = {"textDocument": document | change | {"languageId": ""}, "contentChanges": [change]}
        event = chance.choice(["didOpen", "didChange", "didSave", "didClose"])
        client.send({"method": f"textDocument/{event}", "params": sync})
    assert failures == {}
    assert "error of its own" not in str(client.events)
    client.open()
    client.request("zengine/chat/submit", client.chat | {"text": "Still there?"})
    assert client.receive(type="turnFinished", **client.chat)["outcome"] == "completed"
