--- Applies the server's edits to open buffers.
--- Neovim's own handler reports success for a stale edit that it dropped, joins the edit to the
--- user's undo step, and cannot change whether a file ends in a newline.

local buffers = require("zengine.editor.buffers")

local M = {}

local MAX_MATCHED_LINES = 100

--- The byte at which each line starts, counted from 0, with lines ending as LSP has them.
---@param text string
---@return integer[]
local function line_starts(text)
  local starts = { 0 }
  for after in text:gmatch("[\r\n]()") do
    ---@cast after -string, +integer
    if text:sub(after - 1, after) ~= "\r\n" then
      table.insert(starts, after - 1)
    end
  end
  return starts
end

---@param text string
---@param edits lsp.TextEdit[]
---@param encoding "utf-8"|"utf-16"|"utf-32"
---@return string
local function edited(text, edits, encoding)
  local starts = line_starts(text)
  ---@param position lsp.Position
  ---@return integer
  local function offset(position)
    local start = starts[position.line + 1] or #text
    local line = text:match("^[^\r\n]*", start + 1)
    return start + math.min(#line, vim.str_byteindex(line, encoding, position.character, false))
  end
  local spans = {}
  for index, edit in ipairs(edits) do
    spans[index] =
      { from = offset(edit.range.start), to = offset(edit.range["end"]), index = index }
  end
  table.sort(spans, function(left, right)
    return left.from < right.from or (left.from == right.from and left.index < right.index)
  end)
  local pieces, position = {}, 0
  for _, span in ipairs(spans) do
    vim.list_extend(pieces, { text:sub(position + 1, span.from), edits[span.index].newText })
    position = span.to
  end
  return table.concat(pieces) .. text:sub(position + 1)
end

--- Replaces only the middle of a line that differs, so that the cursor and marks on it stay put.
---@param buffer integer
---@param row integer Counted from 0.
---@param old string
---@param new string
local function change_line(buffer, row, old, new)
  local shorter, head, tail = math.min(#old, #new), 0, 0
  while head < shorter and old:byte(head + 1) == new:byte(head + 1) do
    head = head + 1
  end
  if head < #old then
    head = head + vim.str_utf_start(old, head + 1)
  end
  while head + tail < shorter and old:byte(#old - tail) == new:byte(#new - tail) do
    tail = tail + 1
  end
  if tail > 0 and tail < #old then
    tail = math.max(tail - vim.str_utf_end(old, #old - tail), 0)
  end
  vim.api.nvim_buf_set_text(buffer, row, head, row, #old - tail, { new:sub(head + 1, #new - tail) })
end

---@param buffer integer
---@param new string[]
local function change_lines(buffer, new)
  local old = vim.api.nvim_buf_get_lines(buffer, 0, -1, true)
  ---@diagnostic disable-next-line: deprecated -- `vim.text.diff` is new in 0.12.
  local diff = vim.text.diff or vim.diff
  local hunks = diff(table.concat(old, "\n") .. "\n", table.concat(new, "\n") .. "\n", {
    result_type = "indices",
    -- Pairs each changed line with the one that it became, so the cursor stays on its own.
    linematch = MAX_MATCHED_LINES,
  }) --[[@as integer[][] ]]
  for index = #hunks, 1, -1 do
    local old_start, old_count, new_start, new_count = unpack(hunks[index])
    local row = old_count == 0 and old_start or old_start - 1
    local paired = math.min(old_count, new_count)
    if old_count ~= new_count then
      local added = vim.list_slice(new, new_start + paired, new_start + new_count - 1)
      vim.api.nvim_buf_set_lines(buffer, row + paired, row + old_count, true, added)
    end
    for line = 0, paired - 1 do
      change_line(buffer, row + line, old[old_start + line], new[new_start + line])
    end
  end
end

--- Setting 'undolevels' ends the current undo step, in Insert mode too.
---@param buffer integer
local function close_undo_step(buffer)
  vim.api.nvim_buf_call(buffer, function()
    vim.cmd("let &l:undolevels = &l:undolevels")
  end)
end

---@param buffer integer
---@param text string
local function set_text(buffer, text)
  local ending = buffers.line_ending(buffer)
  local lines = vim.split(text, ending == "\r\n" and "\r?\n" or ending)
  local ends_in_newline = #lines > 1 and lines[#lines] == ""
  if ends_in_newline then
    table.remove(lines)
  end
  close_undo_step(buffer)
  if vim.bo[buffer].eol ~= ends_in_newline then
    vim.bo[buffer].eol = ends_in_newline
    -- An option alone is no change that language servers hear of.
    vim.api.nvim_buf_set_text(buffer, 0, 0, 0, 0, { "" })
  end
  change_lines(buffer, lines)
  close_undo_step(buffer)
end

---@param document lsp.OptionalVersionedTextDocumentIdentifier
---@return integer? buffer
---@return string? reason
local function editable_buffer(document)
  local buffer = buffers.find(document.uri)
  if not buffer then
    return nil, "The file is not open."
  end
  if not vim.bo[buffer].modifiable then
    return nil, "The buffer is not modifiable."
  end
  local tick = vim.b[buffer].changedtick
  buffers.refresh(buffer)
  local version = document.version
  local is_stale = type(version) == "number" and version ~= vim.lsp.util.buf_versions[buffer]
  if is_stale or tick ~= vim.b[buffer].changedtick then
    return nil, "The buffer has changed."
  end
  return buffer, nil
end

--- All of the edit is applied, or none.
---@param edit lsp.WorkspaceEdit
---@param encoding "utf-8"|"utf-16"|"utf-32"
---@return string? failure
local function apply(edit, encoding)
  local changes = vim.list_slice(edit.documentChanges or {})
  for uri, edits in pairs(edit.changes or {}) do
    table.insert(changes, { textDocument = { uri = uri }, edits = edits })
  end
  ---@type table<integer, string>
  local texts = {}
  for _, change in ipairs(changes) do
    if not change.textDocument then
      return "Only the text of open buffers can be edited."
    end
    local buffer, reason = editable_buffer(change.textDocument)
    if not buffer then
      return reason
    end
    texts[buffer] = edited(texts[buffer] or buffers.text(buffer), change.edits, encoding)
  end
  for buffer, text in pairs(texts) do
    set_text(buffer, text)
  end
  return nil
end

---@param edit lsp.WorkspaceEdit
---@param client vim.lsp.Client
---@return lsp.ApplyWorkspaceEditResult
function M.apply(edit, client)
  local failure = apply(edit, client.offset_encoding)
  -- Any notification sends pending changes first, so the server has the text before the answer.
  client:notify("$/setTrace", { value = "off" })
  return { applied = failure == nil, failureReason = failure }
end

return M
