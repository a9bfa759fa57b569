--- Where the user is: the file last used, its cursor line, and the other open files.

local config = require("zengine.config")

local M = {}

--- Set by the user for this Neovim. Until then, the `send_position` option holds.
---@type boolean?
local is_wanted

---@return boolean
function M.is_on()
  return is_wanted or (is_wanted == nil and config.values.send_position)
end

---@param wanted boolean
function M.switch(wanted)
  is_wanted = wanted
end

---@param buffer integer
---@return boolean
local function is_file(buffer)
  return vim.bo[buffer].buflisted
    and vim.bo[buffer].buftype == ""
    and vim.api.nvim_buf_get_name(buffer) ~= ""
    and vim.startswith(vim.uri_from_bufnr(buffer), "file:")
end

--- The panel's own windows come between, so Neovim's previous window does not tell.
---@type integer?
local last_window

vim.api.nvim_create_autocmd("WinLeave", {
  group = vim.api.nvim_create_augroup("zengine.position", {}),
  callback = function(event)
    last_window = is_file(event.buf) and vim.api.nvim_get_current_win() or last_window
  end,
})

---@return integer?
local function file_window()
  local windows = { vim.api.nvim_get_current_win(), last_window }
  return vim.iter(vim.list_extend(windows, vim.api.nvim_tabpage_list_wins(0))):find(function(window)
    return vim.api.nvim_win_is_valid(window) and is_file(vim.api.nvim_win_get_buf(window))
  end)
end

--- Nil when no file is open.
---@return zengine.EditorContext?
function M.get()
  local open = vim.tbl_filter(function(info)
    return is_file(info.bufnr)
  end, vim.fn.getbufinfo({ buflisted = 1 }))
  table.sort(open, function(left, right)
    return left.lastused > right.lastused
  end)
  local window = file_window()
  return #open > 0
      and {
        uri = window and vim.uri_from_bufnr(vim.api.nvim_win_get_buf(window)),
        line = window and vim.api.nvim_win_get_cursor(window)[1],
        openUris = vim.tbl_map(function(info)
          return vim.uri_from_bufnr(info.bufnr)
        end, open),
      }
    or nil
end

--- Such as `cart.py:12, 2 more open`.
---@param position zengine.EditorContext
---@return string
function M.label(position)
  if not position.uri then
    return ("%d open"):format(#position.openUris)
  end
  local others = #position.openUris - 1
  local place = ("%s:%d"):format(vim.fs.basename(vim.uri_to_fname(position.uri)), position.line)
  return others > 0 and ("%s, %d more open"):format(place, others) or place
end

return M
