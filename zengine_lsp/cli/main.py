"""Runs the command that was named. Each imports what it needs, so that all start fast."""

import argparse
import io
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from zengine_lsp.cli.arguments import command_parser, read_options
from zengine_lsp.cli.exiting import BAD_USAGE, CANCELLED, discard_output
from zengine_lsp.cli.lasting import lasting


def main(arguments: Sequence[str] | None = None) -> int:
    options = read_options(sys.argv[1:] if arguments is None else list(arguments))
    if options.command == "completion":
        # Before anything slow is imported, as a shell may run this at each start.
        from zengine_lsp.cli.completion import completion_script

        print(completion_script(command_parser(), options.shell))
        return 0
    logging.basicConfig(format="zengine: %(message)s")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace", line_buffering=True)

    from zengine_lsp.protocol.base import UserError
    from zengine_lsp.text.display import harmless

    try:
        Path.cwd()
    except OSError:
        if options.command not in ("lsp", "acp"):
            print("The current folder no longer exists. Change to one that does.", file=sys.stderr)
            return BAD_USAGE
        os.chdir(Path.home())
    try:
        return _dispatch(options)
    except BrokenPipeError:
        # The reader has had enough, as `head` does.
        discard_output()
        return 0
    except UserError as error:
        print(harmless(str(error)), file=sys.stderr)
        return BAD_USAGE
    except KeyboardInterrupt:
        return CANCELLED


def _dispatch(options: argparse.Namespace) -> int:  # noqa: C901 (one case a command)
    import anyio

    match options.command:
        case "lsp":
            with lasting():
                from zengine_lsp.server.app import serve

            return anyio.run(serve)
        case None:
            with lasting():
                from zengine_lsp.cli.conversation.start import converse

            return anyio.run(converse, options)
        case "acp":
            with lasting():
                from zengine_lsp.acp.app import serve as serve_acp

            return anyio.run(serve_acp)
        case "run":
            with lasting():
                from zengine_lsp.cli.run import run_command

            return anyio.run(run_command, options)
        case "chats":
            from zengine_lsp.cli.chats import list_chats

            return anyio.run(list_chats, " ".join(options.words), options.json)
        case "demo":
            from zengine_lsp.cli.demo import demo

            return anyio.run(demo, options.recorded)
        case "doctor":
            from zengine_lsp.cli.doctor import doctor

            return anyio.run(doctor, options.live)
        case "locate":
            from zengine_lsp.cli.locate import locate

            return anyio.run(locate, options.query, options.limit, options.json)
        case "decisions" if options.action == "report":
            from zengine_lsp.cli.decisions.report import report

            return report(options.json)
        case "decisions" if options.action == "download":
            from zengine_lsp.cli.decisions.download import download_command

            return anyio.run(download_command, options.model)
        case "decisions":
            from zengine_lsp.cli.decisions.ask import decisions_command

            return anyio.run(decisions_command, options)
        case "permissions":
            from zengine_lsp.cli.permissions import check_permissions

            return anyio.run(check_permissions, options.mode)
        case "mcp":
            from zengine_lsp.cli.mcp import mcp_command

            return anyio.run(mcp_command, options.action, getattr(options, "name", None))
        case "trust":
            _trust()
        case "install" if options.editor == "vscode":
            from zengine_lsp.cli.install_vscode import install_vscode

            print(install_vscode(options.output))
        case _:
            from zengine_lsp.cli.install_neovim import install_neovim

            print(install_neovim())
    return 0


def _trust() -> None:
    from zengine_lsp.extensions.library import all_programs, trust_project

    root = Path.cwd().resolve()
    programs = all_programs(root, os.environ)
    trust_project(root, os.environ, programs)
    print(f"Trusted {Path.cwd()}. Its .z-engine settings now apply in full.")
    for program in programs:
        print(f"  {program.shown}")
