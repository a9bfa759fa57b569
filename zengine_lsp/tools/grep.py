"""The Grep tool: finds text in files."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import anyio
from anyio import to_thread
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from zengine_lsp.protocol.access import Access
from zengine_lsp.tools.grep_lines import Layout, file_rows
from zengine_lsp.tools.grep_scope import FileFilter, Matches, Scope
from zengine_lsp.tools.listing import SEARCH_SECONDS, is_folder, newest_first, search_roots
from zengine_lsp.tools.tool import Arguments, Tool, ToolContext, ToolError, ToolOutput
from zengine_lsp.tools.wording import counted
from zengine_lsp.workspace.reading import require_searchable
from zengine_lsp.workspace.searching import Query, Searcher
from zengine_lsp.workspace.workspace import Workspace

_DEFAULT_RESULTS = 100
_MOST_RESULTS = 1_000
_MOST_BYTES = 20_000

_ContextLines = Annotated[int, Field(ge=0, le=500)]


class GrepArguments(Arguments):
    pattern: str = Field(min_length=1)
    path: str | None = Field(default=None, description="File or folder. Default: the workspace")
    glob: str | None = Field(default=None, description="Such as *.{ts,tsx} or !tests")
    type: str | None = Field(default=None, description="Such as py or rust")
    output_mode: Literal["files_with_matches", "content", "count"] = "files_with_matches"
    ignore_case: bool = Field(default=False, alias="-i", description="Ignore case")
    line_numbers: SkipJsonSchema[bool] = Field(default=True, alias="-n")
    after: _ContextLines | None = Field(default=None, alias="-A", description="Lines after")
    before: _ContextLines | None = Field(default=None, alias="-B", description="Lines before")
    around: _ContextLines | None = Field(default=None, alias="-C", description="Lines around")
    context: SkipJsonSchema[_ContextLines | None] = None
    multiline: bool = Field(default=False, description="A match may span lines")
    head_limit: int | None = Field(default=None, ge=0, description="Most results. Default 100")
    offset: int = Field(default=0, ge=0, description="Results to skip")

    @property
    def limit(self) -> int:
        """A `head_limit` of 0 asks for as many as can be had."""
        if self.head_limit is None:
            return _DEFAULT_RESULTS
        return min(self.head_limit or _MOST_RESULTS, _MOST_RESULTS)

    @property
    def layout(self) -> Layout:
        around = self.around or self.context or 0
        return Layout(self.before or around, self.after or around, self.line_numbers)


class Grep(Tool[GrepArguments]):
    name = "Grep"
    arguments = GrepArguments

    def title(self, arguments: GrepArguments, context: ToolContext) -> str:
        where = " ".join(filter(None, (arguments.path, arguments.glob)))
        return arguments.pattern + (f" in {where}" if where else "")

    def access(self, arguments: GrepArguments, context: ToolContext) -> Access:
        return Access(self.name, "read", reads=search_roots(context.workspace, arguments.path))

    async def run(self, arguments: GrepArguments, context: ToolContext) -> ToolOutput:
        scope = _scope(arguments, context)
        query = Query(
            arguments.pattern, arguments.ignore_case, arguments.multiline, scope.file_filter.names
        )
        searcher = Searcher(query, context.shell.environment, SEARCH_SECONDS)
        with (
            anyio.move_on_after(SEARCH_SECONDS),
            TemporaryDirectory(prefix="zengine-search-", ignore_cleanup_errors=True) as scratch,
        ):
            found = await scope.search(searcher, Path(scratch))
            if arguments.output_mode == "content":
                rows = await _content_rows(arguments, found, searcher, context.workspace)
            else:
                rows = _file_rows(arguments, found, context.workspace)
            return await to_thread.run_sync(_page, arguments, found, rows, abandon_on_cancel=True)
        raise ToolError(
            f"The search was stopped after {SEARCH_SECONDS:g} seconds. Narrow the path, or use a "
            "pattern without nested repeats."
        )


def _scope(arguments: GrepArguments, context: ToolContext) -> Scope:
    workspace = context.workspace
    unsaved = workspace.buffers.modified()
    roots = tuple(root.real for root in search_roots(workspace, arguments.path))
    # A file that the call names has been through the gate, and the user may just have allowed it.
    named = roots[0] if arguments.path and not is_folder(roots[0]) else None
    if named is not None and named not in unsaved:
        require_searchable(named, workspace.display(named))
    return Scope(
        roots=roots,
        bases=(*roots, workspace.resolve(".").real),
        file_filter=FileFilter.parse(arguments.glob, arguments.type),
        unsaved=unsaved,
        may_read=lambda path: path == named or context.chat.may_read(path),
    )


def _file_rows(
    arguments: GrepArguments, found: Matches, workspace: Workspace
) -> Iterator[tuple[str, bool]]:
    with_counts = arguments.output_mode == "count"
    ordered = sorted(found.counts, key=str) if with_counts else newest_first(found.counts)
    for path in ordered[arguments.offset :]:
        yield workspace.display(path) + f":{found.counts[path]}" * with_counts, True


async def _content_rows(
    arguments: GrepArguments, found: Matches, searcher: Searcher, workspace: Workspace
) -> Iterator[tuple[str, bool]]:
    """Only the files that reach into the page are searched again, for their line numbers."""
    files: list[Path] = []
    skipped = arguments.offset
    covered = 0
    for path in await to_thread.run_sync(lambda: sorted(found.counts, key=str)):
        if not files and skipped >= found.counts[path]:
            skipped -= found.counts[path]
        elif covered < skipped + arguments.limit:
            files.append(path)
            covered += found.counts[path]
    sources = [found.sources.get(path, path) for path in files]
    hits = await searcher.hits(sources, most=skipped + arguments.limit)

    def rows() -> Iterator[tuple[str, bool]]:
        room = arguments.limit
        for index, (path, source) in enumerate(zip(files, sources, strict=True)):
            lines = sorted(hits.get(source, {}).items())[0 if index else skipped :]
            # One match of a multiline pattern is many lines, and is not cut short.
            lines = lines[: _MOST_RESULTS if arguments.multiline else room]
            room -= len(lines)
            yield from file_rows(source, workspace.display(path), dict(lines), arguments.layout)

    return rows()


def _page(arguments: GrepArguments, found: Matches, rows: Iterable[tuple[str, bool]]) -> ToolOutput:
    is_content = arguments.output_mode == "content"
    matches = sum(found.counts.values())
    total = matches if is_content else len(found.counts)
    lines: list[str] = []
    size = shown = 0
    is_cut = False
    for row, is_result in rows:
        size += len(row.encode()) + 1
        is_cut = size > _MOST_BYTES or (not is_content and shown == arguments.limit)
        if is_cut:
            break
        if lines or row != "--":
            lines.append(row)
        shown += is_result

    files = counted(len(found.counts), "file")
    summary = f"{counted(matches, 'match', 'matches')} in {files}" if total else "no matches"
    end = arguments.offset + shown
    if not total:
        spans_lines = not arguments.multiline and re.search(r"\\n|\n", arguments.pattern)
        lines.append("No matches." + " To match across lines, set multiline." * bool(spans_lines))
    elif not lines:
        lines.append(f"Nothing at this offset: there are {summary}.")
    elif is_content and arguments.multiline:
        if is_cut or arguments.offset + arguments.limit < total:
            lines.append(f"[There are more: {summary}. Narrow the search.]")
    elif end < total:
        lines.append(f"[{shown} of {total:,} results. Narrow the search, or set offset to {end}.]")
    if arguments.output_mode == "count" and total:
        lines.append(f"[{summary}.]")
    if found.note:
        lines.append(found.note)
    return ToolOutput("\n".join(lines), summary)
