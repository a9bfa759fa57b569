--- Puts a canvas into a buffer.

local syntax = require("zengine.draw.syntax")

local M = {}

local MARGIN_LINES = 100

local namespace = vim.api.nvim_create_namespace("zengine")

--- Makes rows that hold `old` hold `new`. Lines that both begin with are left alone, and so are
--- the cursor and any selection on them.
---@param buffer integer
---@param row integer Counted from 0.
---@param old string[]
---@param new string[]
function M.replace(buffer, row, old, new)
  local same = 0
  while same < #old and old[same + 1] == new[same + 1] do
    same = same + 1
  end
  if #old > 0 then
    vim.api.nvim_buf_clear_namespace(buffer, namespace, row, row + #old)
  end
  if same < #old or same < #new then
    vim.bo[buffer].modifiable = true
    vim.api.nvim_buf_set_lines(buffer, row + same, row + #old, false, vim.list_slice(new, same + 1))
    vim.bo[buffer].modifiable = false
  end
end

--- Highlights a canvas whose lines are in the buffer from `row` on.
---@param buffer integer
---@param row integer
---@param canvas zengine.Canvas
function M.decorate(buffer, row, canvas)
  for _, mark in ipairs(canvas.marks) do
    local top, options = row + mark.row, mark.options
    if options.end_row then
      options = vim.tbl_extend("force", options, { end_row = top + options.end_row })
    end
    vim.api.nvim_buf_set_extmark(buffer, namespace, top, mark.column, options)
  end
  for _, region in ipairs(canvas.regions) do
    local top = row + region.row
    for _, span in ipairs(syntax.spans(region.lines, region.language)) do
      vim.api.nvim_buf_set_extmark(buffer, namespace, top + span.row, region.indent + span.from, {
        end_col = not span.whole_line and region.indent + span.to or nil,
        hl_group = not span.whole_line and span.group or nil,
        line_hl_group = span.whole_line and span.group or nil,
        conceal = span.conceal,
        priority = span.priority,
        strict = false,
      })
    end
  end
end

--- Highlights what is in sight of a canvas that fills a buffer, and takes that out of the canvas.
---@param buffer integer
---@param canvas zengine.Canvas
function M.decorate_visible(buffer, canvas)
  for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
    local top = vim.fn.line("w0", window) - MARGIN_LINES
    local bottom = vim.fn.line("w$", window) + MARGIN_LINES
    local due = {}
    for _, kind in ipairs({ "marks", "regions" }) do
      local rest = {}
      due[kind] = {}
      for _, each in ipairs(canvas[kind]) do
        local is_due = each.row <= bottom and each.row + (each.lines and #each.lines or 0) >= top
        table.insert(is_due and due[kind] or rest, each)
      end
      canvas[kind] = rest
    end
    M.decorate(buffer, 0, due)
  end
end

--- Makes a canvas all that a buffer holds.
---@param buffer integer
---@param canvas zengine.Canvas
function M.fill(buffer, canvas)
  M.replace(buffer, 0, vim.api.nvim_buf_get_lines(buffer, 0, -1, true), canvas.lines)
  M.decorate(buffer, 0, canvas)
end

return M
