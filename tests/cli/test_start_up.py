"""What a new process loads on the way to its first request, and what that request holds."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.environment import ZENGINE
from tests.support.in_process import write_user_settings
from tests.support.model_server import Hold, ScriptedModel, reply, say
from tests.support.watching import bash, lay_out, plan

LISTING = "atexit.register(lambda: print('Loaded:', *sys.modules, file=sys.stderr))"
ON_FIRST_USE = {
    *("bs4", "chardet", "json5", "markdownify", "mcp", "mcp_types", "PIL", "pypdf", "shtab"),
    *("tomlkit", "tree_sitter_bash", "yaml"),
}
FOR_ONE_ADAPTER = {"acp", "lsprotocol", "markdown_it", "prompt_toolkit", "pygls", "rich"}
THE_DECISION_MODEL = {"numpy", "onnxruntime", "tokenizers"}
IN_THE_BACKGROUND = {"genai_prices", "httpx2", "watchfiles", *THE_DECISION_MODEL}
AFTER_THE_REQUEST = tuple(
    f"zengine_lsp.{name}"
    for name in (
        *("engine.calls.gate", "engine.calls.runner", "engine.chat.actions", "engine.chat.dry_run"),
        *("engine.commands.command", "engine.plan.blind_plan", "engine.rewind", "engine.views"),
        *("index.answers", "index.updating"),
        *("protocol.editor", "protocol.jobs", "protocol.queries", "protocol.review"),
    )
)
LARGE = "Rewrite the whole cart so that every total is kept in cents"
END_AT_THE_REQUEST = """
import os, socket, sys
def send(self, data):
    if bytes(data).startswith(b"POST"):
        print("Loaded:", *sys.modules, file=sys.stderr, flush=True)
        os._exit(0)
    return socket.SocketType.send(self, data)
socket.socket.send = send
from zengine_lsp.cli.main import main
main()
sys.exit("No request was sent.")
"""


@pytest.fixture
def python(project, environment):
    def run(program, *arguments, variables=()):
        """Returns the modules that were loaded by the end."""
        done = subprocess.run(
            [sys.executable, "-c", f"import atexit, sys; {LISTING}\n{program}", *arguments],
            cwd=project,
            env=environment | dict(variables),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return set(done.stderr.rpartition("Loaded:")[2].split())

    return run


@pytest.fixture
def zengine_run(python):
    def run(prompt):
        program = "from zengine_lsp.cli.main import main; sys.exit(main())"
        with ScriptedModel([say("Hello.")]) as model:
            loaded = python(program, "run", prompt, variables=model.environment("openai_chat"))
        return model.requests[0], loaded

    return run


@pytest.fixture
def before_request(python):
    def run(prompt):
        """Returns the modules that were loaded when the first request was about to leave."""
        with ScriptedModel([]) as model:
            variables = model.environment("openai_chat")
            return python(END_AT_THE_REQUEST, "run", prompt, variables=variables)

    return run


def test_a_greeting_loads_no_library_that_it_does_not_use(zengine_run):
    _, loaded = zengine_run("hi")
    assert "zengine_lsp.engine.agent.loop" in loaded
    assert loaded & (ON_FIRST_USE | FOR_ONE_ADAPTER) == set()
    uncalled = ("calculate", "files.edit", "files.read", "search.glob", "search.grep")
    assert loaded & {f"zengine_lsp.tools.{name}" for name in uncalled} == set()


@pytest.mark.parametrize(
    ("adapter", "own"),
    [
        ("server.app", {"lsprotocol", "pygls"}),
        ("acp.app", {"acp"}),
        ("cli.conversation.start", {"markdown_it", "prompt_toolkit", "rich"}),
    ],
)
def test_an_adapter_starts_with_only_its_own_libraries(python, adapter, own):
    loaded = python(f"import zengine_lsp.{adapter}")
    assert loaded & (ON_FIRST_USE | FOR_ONE_ADAPTER | IN_THE_BACKGROUND) == own


def test_a_greeting_is_sent_before_anything_that_can_wait_is_loaded(before_request, project):
    lay_out(project, {".gitignore": "# Built\n*.log\n/dist/\n", "cart.py": ""})
    loaded = before_request("hi")
    assert loaded & (IN_THE_BACKGROUND | {"wcmatch"}) == {"httpx2"}
    assert {name for name in loaded if name.startswith(AFTER_THE_REQUEST)} == set()


def test_a_task_is_sent_before_the_decision_model_is_loaded(before_request):
    assert before_request(LARGE) & THE_DECISION_MODEL == set()


def test_the_decision_model_loads_while_the_chat_model_thinks(python):
    # The reply never comes, and the process ends itself once the library is asked for.
    program = (
        "import os; from zengine_lsp.cli.main import main\n"
        "sys.addaudithook(lambda kind, it: kind == 'import' and it[0] == 'tokenizers' and "
        "os._exit(0))\n"
        "main(); sys.exit('The run ended first.')"
    )
    with ScriptedModel([reply(hold=Hold())]) as model:
        python(program, "run", "hi", variables=model.environment("openai_chat"))


def test_few_dataclasses_are_defined_at_the_start(python):
    # Each costs as much as two or three whole modules, so a plain record is a struct.
    python(
        "import dataclasses, zengine_lsp.cli.run\n"
        "kinds = [it for it in object.__subclasses__() if dataclasses.is_dataclass(it)]\n"
        "own = [it for it in kinds if it.__module__.startswith('zengine_lsp')]\n"
        "assert len(own) <= 25, own"
    )


def test_a_first_call_waits_for_the_decision_model_to_review_it(project, environment):
    write_user_settings('experimental.risk = "on"')
    # The project has no repository, so the command can do nothing.
    script = [reply(plan("Bash"), bash("git push --force origin main")), say("Done.")]
    with ScriptedModel(script) as model:
        done = subprocess.run(
            [*ZENGINE, "run", "--mode", "bypass", "hi"],
            cwd=project,
            env=environment | model.environment("openai_chat"),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
    assert "Risk review: this Bash call" in done.stderr


def test_the_file_of_a_first_message_is_read_ahead(zengine_run, project):
    lay_out(project, {"cart.py": "def total(items):  # the sum of a cart\n    return 0\n"})
    request, _ = zengine_run("Fix the typo in the comment of total in cart.py")
    assert "the sum of a cart" in json.dumps(request.body["messages"])


@pytest.mark.parametrize("prompt", ["hello", "Fix the typo in the comment of total in cart.py"])
def test_a_first_message_is_routed_once_routing_is_on(zengine_run, environment, prompt):
    config = Path(environment["ZENGINE_CONFIG_DIR"])
    lay_out(config, {"settings.toml": 'experimental.routing = "on"'})
    assert zengine_run(prompt)[0].body["reasoning_effort"] == "low"
