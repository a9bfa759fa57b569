--- Highlights one piece of text by itself, so that an open fence or a stray `*` in one message
--- cannot colour the next. It uses tree-sitter where there is a parser, else a syntax file.

local markdown = require("zengine.draw.markdown")

---@class (exact) zengine.Span
---@field row integer Counted from 0.
---@field from integer
---@field to integer
---@field group string
---@field priority integer
---@field conceal? string
---@field whole_line? boolean

local M = {}

--- Asking a syntax file costs a call for each byte.
local MAX_SYNTAX_BYTES = 8000
local MAX_PARSED_BYTES = 200000
local MAX_REMEMBERED_BYTES = 500000

--- A message is redrawn as it streams, and only its last paragraph changes.
---@type table<string, zengine.Span[]>
local remembered = {}
local remembered_bytes = 0

---@param lines string[]
---@param language string
---@return zengine.Span[]
local function parsed_spans(lines, language)
  local source = table.concat(lines, "\n") .. "\n"
  local injections =
    { markdown = '((inline) @injection.content (#set! injection.language "markdown_inline"))' }
  local parser = vim.treesitter.get_string_parser(source, language, { injections = injections })
  parser:parse(true)
  local spans = {}
  parser:for_each_tree(function(tree, layer)
    local query = vim.treesitter.query.get(layer:lang(), "highlights")
    if not query then
      return
    end
    local is_inline = layer:lang() == "markdown_inline"
    for id, node, metadata in query:iter_captures(tree:root(), source) do
      local name = query.captures[id]
      if not (name:match("^_") or name:match("spell$") or name == "markup.raw.block") then
        local first, from, last, to = node:range()
        for row = first, math.min(last, #lines - 1) do
          table.insert(spans, {
            row = row,
            from = row == first and from or 0,
            to = row == last and to or #lines[row + 1],
            group = ("@%s.%s"):format(name, layer:lang()),
            priority = tonumber(metadata.priority) or 100,
            -- Only the marks of emphasis and code: hiding more would hide words, as in `list[0]`.
            conceal = is_inline and node:type():match("_delimiter$") and "" or nil,
          })
        end
      end
    end
  end)
  return spans
end

---@param lines string[]
---@param filetype string
---@return zengine.Span[]
local function syntax_file_spans(lines, filetype)
  local buffer = vim.api.nvim_create_buf(false, true)
  local spans = {}
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, lines)
  vim.api.nvim_buf_call(buffer, function()
    vim.bo.syntax = filetype
    for row, line in ipairs(lines) do
      local previous = 0
      for column = 1, #line do
        local id = vim.fn.synID(row, column, 1)
        if id ~= 0 and id == previous then
          spans[#spans].to = column
        elseif id ~= 0 then
          local group = vim.fn.synIDattr(id, "name")
          local span =
            { row = row - 1, from = column - 1, to = column, group = group, priority = 100 }
          table.insert(spans, span)
        end
        previous = id
      end
    end
  end)
  vim.api.nvim_buf_delete(buffer, { force = true })
  return spans
end

---@param lines string[]
---@param language string
---@param compute fun(lines: string[], language: string): zengine.Span[]
---@return zengine.Span[]
local function recall(lines, language, compute)
  local key = language .. "\n" .. table.concat(lines, "\n")
  if not remembered[key] then
    if remembered_bytes > MAX_REMEMBERED_BYTES then
      remembered, remembered_bytes = {}, 0
    end
    remembered[key] = #key <= MAX_PARSED_BYTES and compute(lines, language) or {}
    remembered_bytes = remembered_bytes + #key
  end
  return remembered[key]
end

---@param lines string[]
---@param name string A filetype or a file extension. A model may have chosen it.
---@param is_complete boolean
---@return zengine.Span[]
local function code_spans(lines, name, is_complete)
  if not name:match("^[%w_]+$") then
    return {}
  end
  local filetype = vim.filetype.match({ filename = "code." .. name }) or name
  local language = vim.treesitter.language.get_lang(filetype) or filetype
  if vim.treesitter.language.add(language) then
    return recall(lines, language, parsed_spans)
  elseif is_complete and #table.concat(lines) <= MAX_SYNTAX_BYTES then
    return recall(lines, filetype, syntax_file_spans)
  end
  return {}
end

---@param lines string[]
---@return zengine.Span[]
local function markdown_spans(lines)
  local spans, fences = {}, markdown.fences(lines)
  ---@param found zengine.Span[]
  ---@param rows integer
  local function add_below(found, rows)
    for _, span in ipairs(found) do
      table.insert(spans, setmetatable({ row = span.row + rows }, { __index = span }))
    end
  end
  for _, paragraph in ipairs(markdown.paragraphs(lines, fences)) do
    add_below(recall(paragraph.lines, "markdown", parsed_spans), paragraph.first - 1)
  end
  for _, fence in ipairs(fences) do
    add_below(code_spans(fence.code, fence.language, fence.is_closed), fence.first)
    for line = fence.first, fence.last do
      local span = { row = 0, from = 0, to = #lines[line], priority = 110, group = "ZEngineMuted" }
      local is_marker = line == fence.first or (line == fence.last and fence.is_closed)
      local shade = vim.tbl_extend("force", span, { group = "ZEngineCode", whole_line = true })
      add_below({ shade, is_marker and span or nil }, line - 1)
    end
  end
  return spans
end

--- A missing or broken parser costs the colours, never the text.
---@param lines string[]
---@param language string
---@return zengine.Span[]
function M.spans(lines, language)
  local ok, spans
  if language == "markdown" then
    ok, spans = pcall(markdown_spans, lines)
  else
    ok, spans = pcall(code_spans, lines, language, true)
  end
  return ok and spans or {}
end

return M
