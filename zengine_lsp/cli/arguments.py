"""The command line's commands and options. Nothing slow is imported to read them."""

import argparse
import difflib
from pathlib import Path
from typing import get_args

from zengine_lsp import __version__
from zengine_lsp.protocol.options import Mode

_MODES = get_args(Mode)
_USAGE = "zengine [OPTION ...] [PROMPT]\n       zengine COMMAND ..."


def read_options(arguments: list[str]) -> argparse.Namespace:
    """A line that starts with no command's name opens a conversation."""
    parser = command_parser()
    commands = next(
        it for it in parser._actions if isinstance(it, argparse._SubParsersAction)
    ).choices
    names = list(commands)
    if arguments[:1] and arguments[0] in (*names, "-h", "--help", "--version"):
        options = parser.parse_args(arguments)
        if options.command == "run":
            _check_run(options, commands["run"])
        return options
    talk = argparse.ArgumentParser(prog="zengine", usage=_USAGE)
    talk.add_argument("words", nargs="*", metavar="PROMPT", help="the first message")
    _add_chat_options(talk)
    options = talk.parse_args(arguments)
    words = options.words
    if words and "--" not in arguments:
        # A slip of the finger must not become a request to a model.
        if words[0] in names:
            talk.error(f"put the options after the command, as in: zengine {words[0]} --help")
        if not words[1:] and (meant := difflib.get_close_matches(words[0], names, 1, 0.8)):
            talk.error(f"did you mean `zengine {meant[0]}`? To say it, use: zengine -- {words[0]}")
    return argparse.Namespace(command=None, prompt=" ".join(words).strip(), **vars(options))


def _check_run(options: argparse.Namespace, run: argparse.ArgumentParser) -> None:
    if options.resume == "" or (options.resume and options.prompt is None):
        run.error(
            "give --resume a chat's id and a prompt. `zengine chats` lists the ids, and --continue "
            "goes on in the latest chat"
        )
    if options.prompt is None:
        run.error(
            'give a prompt, as in `zengine run "Explain this"`. If the text that is piped in is '
            "the prompt, use `zengine run -`"
        )


def command_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="zengine",
        usage=_USAGE,
        description="A coding agent with a plan that you can edit. "
        "With no command, it opens a conversation in this terminal.",
    )
    _add_chat_options(parser)
    parser.add_argument("--version", action="version", version=f"zengine {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", prog="zengine")

    run = commands.add_parser("run", help="run one turn in this folder")
    prompt = run.add_argument("prompt", help="what to do, or - to read it from standard input")
    # `--resume` takes it if no id is given, and `_check_run` says so.
    prompt.required = False
    _add_chat_options(run, can_pick=False)
    run.add_argument("--json", action="store_true", help="print each event as a line of JSON")
    run.add_argument("--plan", type=Path, metavar="FILE", help="run the steps in this .zplan file")
    run.add_argument("--max-iterations", type=_positive, metavar="N", help="the most passes")
    run.add_argument(
        "--allow-late-steps",
        action="store_true",
        help="let the model add changes to its plan after it has read files",
    )

    chats = commands.add_parser("chats", help="list this folder's chats, the latest first")
    chats.add_argument("words", nargs="*", metavar="WORD", help="only the chats that hold these")
    chats.add_argument("--json", action="store_true", help="print one object for each chat")

    lsp = commands.add_parser("lsp", help="the language server, for editors")
    lsp.add_argument("--stdio", action="store_true", help="the default, and the only transport")
    commands.add_parser("acp", help="the Agent Client Protocol, for Zed and JetBrains")
    demo = commands.add_parser("demo", help="watch it fix a failing test in a sample project")
    demo.add_argument("--recorded", action="store_true", help="look for no model")
    locate = commands.add_parser("locate", help="rank this folder's files for a request")
    locate.add_argument("query", help="the request, or - to read one a line from standard input")
    locate.add_argument("--limit", type=_positive, default=10, metavar="N", help="default: 10")
    locate.add_argument("--json", action="store_true", help="print one array for each query")
    doctor = commands.add_parser("doctor", help="check the model, the settings and the tools")
    doctor.add_argument("--live", action="store_true", help="also try a few small real turns")
    commands.add_parser("trust", help="let this folder's own settings apply in full")

    permissions = commands.add_parser("permissions", help="find out why a call asks")
    check = permissions.add_subparsers(dest="action", required=True).add_parser(
        "check", help='judge each {"tool", "input"} line of standard input, and run nothing'
    )
    check.add_argument("--mode", choices=_MODES, help="default: permissions.mode")
    _add_decisions(commands.add_parser("decisions", help="ask or measure the decision model"))
    _add_mcp(commands.add_parser("mcp", help="list the MCP servers, or sign in to one"))

    install = commands.add_parser("install", help="set up an editor")
    editors = install.add_subparsers(dest="editor", required=True)
    vscode = editors.add_parser("vscode", help="install the VS Code extension")
    vscode.add_argument("--output", type=Path, metavar="FILE.vsix", help="only write the package")
    editors.add_parser("neovim", help="install the Neovim plugin")
    completion = commands.add_parser("completion", help="print a completion script for a shell")
    completion.add_argument("shell", choices=["bash", "zsh", "fish"])
    return parser


def _add_chat_options(parser: argparse.ArgumentParser, can_pick: bool = True) -> None:
    parser.add_argument("--mode", choices=_MODES, help="what may run without asking")
    parser.add_argument("--model", type=_name, metavar="NAME", help="the model to use")
    earlier = parser.add_mutually_exclusive_group()
    earlier.add_argument(
        "-c",
        "--continue",
        dest="latest",
        action="store_true",
        help="go on in this folder's latest chat",
    )
    earlier.add_argument(
        "-r",
        "--resume",
        nargs="?",
        const="",
        metavar="ID",
        help="go on in the chat with this id" + (", or in one that you pick" if can_pick else ""),
    )
    parser.add_argument(
        "--worktree", action="store_true", help="work in a git worktree of the chat's own"
    )


def _add_mcp(mcp: argparse.ArgumentParser) -> None:
    actions = mcp.add_subparsers(dest="action", required=True)
    actions.add_parser("list", help="start each server, and print its state")
    for action, text in (("login", "sign in with a browser"), ("logout", "delete the sign-in")):
        actions.add_parser(action, help=text).add_argument("name", help="the server's name")


def _add_decisions(decisions: argparse.ArgumentParser) -> None:
    actions = decisions.add_subparsers(dest="action", required=True)
    actions.add_parser("ask", help='answer each {"question", "state"} line of standard input')
    measure = actions.add_parser("eval", help="score the model on labelled cases, beside rules")
    measure.add_argument("questions", nargs="*", metavar="QUESTION", help="default: all")
    measure.add_argument(
        "--cases", type=Path, metavar="FILE", help='your own {"question", "state", "label"} lines'
    )
    measure.add_argument("--json", action="store_true", help="print one object for each question")
    report = actions.add_parser("report", help="what each feature did in this folder's chats")
    report.add_argument("--json", action="store_true", help="print it as JSON")
    download = actions.add_parser("download", help="fetch or repair the laya runtime's model")
    download.add_argument(
        "model",
        nargs="?",
        choices=["english", "multilingual", "typed-decisions"],
        help="default: decisions.laya_model",
    )


def _name(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("the name is empty")
    return text.strip()


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)
