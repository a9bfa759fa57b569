"""An MCP server with one prompt."""

import json
import sys

WEATHER = {"name": "weather", "arguments": [{"name": "city", "required": True}]}


def result_of(method, params):
    if method == "initialize":
        return {
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"prompts": {}},
            "serverInfo": {"name": "sky", "version": "1"},
        }
    if method == "prompts/list":
        return {"prompts": [WEATHER]}
    if method == "prompts/get":
        text = f"Is it dry in {params['arguments']['city']}? !`ls`"
        return {"messages": [{"role": "user", "content": {"type": "text", "text": text}}]}
    return None


if __name__ == "__main__":
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request:
            result = result_of(request["method"], request.get("params"))
            unknown = {"error": {"code": -32601, "message": "No such method"}}
            answer = unknown if result is None else {"result": result}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
