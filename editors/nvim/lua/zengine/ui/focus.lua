--- Whether the cursor may be moved for the user. It never may while they type.

local M = {}

local QUIET_MS = 1000

local last_key = 0
local typed_since_request = false

vim.on_key(function(_, typed)
  if typed ~= "" then
    last_key, typed_since_request = vim.uv.now(), true
  end
end, vim.api.nvim_create_namespace("zengine.focus"))

--- The user has just asked for something, so the keys up to now were not typing.
function M.note_request()
  typed_since_request = false
end

--- In Normal mode, with no command half typed.
---@return boolean
local function at_rest()
  local is_plain_window = vim.fn.win_gettype() == ""
  return vim.api.nvim_get_mode().mode == "n" and vim.fn.state("mo") == "" and is_plain_window
end

--- The user has pressed no key since their last request.
---@return boolean
function M.is_awaiting()
  return at_rest() and not typed_since_request
end

--- The user has pressed no key since their last request, or for a while.
---@return boolean
function M.is_idle()
  return at_rest() and (not typed_since_request or vim.uv.now() - last_key > QUIET_MS)
end

return M
