"""A small language server that stands for the user's own. It counts columns in UTF-8 bytes.

The word BROKEN is an error, a word is defined where it first occurs, and formatting adds a line.
"""

import json
import re
import sys

CAPABILITIES = {
    "positionEncoding": "utf-8",
    "textDocumentSync": 1,
    "completionProvider": {},
    "hoverProvider": True,
    "definitionProvider": True,
    "referencesProvider": True,
    "documentFormattingProvider": True,
}
documents = {}


def send(**message):
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    sys.stdout.buffer.flush()


def span(line, start=0, end=0):
    return {"start": {"line": line, "character": start}, "end": {"line": line, "character": end}}


def places(uri, word):
    return [
        {"uri": uri, "range": span(number, *match.span())}
        for number, line in enumerate(documents[uri])
        for match in re.finditer(rb"\b%s\b" % word, line)
    ]


def word_at(params):
    line = documents[params["textDocument"]["uri"]][params["position"]["line"]]
    return re.match(rb"\w*", line[params["position"]["character"] :])[0]


def learn(uri, text):
    documents[uri] = text.encode().split(b"\n")
    diagnostics = [
        {"range": place["range"], "severity": 1, "source": "words", "message": "A broken word"}
        for place in places(uri, b"BROKEN")
    ]
    send(method="textDocument/publishDiagnostics", params={"uri": uri, "diagnostics": diagnostics})


def answer(method, params):
    uri = params.get("textDocument", {}).get("uri")
    match method.removeprefix("textDocument/"):
        case "initialize":
            return {"capabilities": CAPABILITIES}
        case "didOpen":
            return learn(uri, params["textDocument"]["text"])
        case "didChange":
            return learn(uri, params["contentChanges"][-1]["text"])
        case "completion":
            return [{"label": "from_words"}]
        case "hover":
            return {"contents": f"The word is {word_at(params).decode()}."}
        case "definition":
            return places(uri, word_at(params))[0]
        case "references":
            return places(uri, word_at(params))
        case "formatting":
            return [{"range": span(0), "newText": "# formatted\n"}]
    return None


def main():
    while header := sys.stdin.buffer.readline():
        sys.stdin.buffer.readline()
        message = json.loads(sys.stdin.buffer.read(int(header.split(b":")[1])))
        if message["method"] == "exit":
            return
        result = answer(message["method"], message.get("params") or {})
        if "id" in message:
            send(id=message["id"], result=result)


if __name__ == "__main__":
    main()
