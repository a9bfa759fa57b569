--- `:ZEngine`: finds the subcommand, and completes it and its argument.

local M = {}

---@class (exact) zengine.Call
---@field text string All that follows the subcommand, as typed.
---@field range? [integer, integer]

---@class (exact) zengine.Subcommand
---@field run fun(call: zengine.Call)
---@field complete? string[]|"file"|"dir"

---@return table<string, zengine.Subcommand>
local function subcommands()
  return vim.tbl_extend(
    "error",
    require("zengine.commands.turn"),
    require("zengine.commands.chats"),
    require("zengine.commands.editor"),
    require("zengine.commands.server")
  )
end

---@param call vim.api.keyset.create_user_command.command_args
function M.run(call)
  local name, text = call.args:match("^%s*(%S*)%s*(.-)%s*$")
  local range = call.range > 0 and { call.line1, call.line2 } or nil
  if name == "" then
    name = range and "ask" or "toggle"
  end
  local subcommand = subcommands()[name]
  if not subcommand then
    local message = "`%s` is no subcommand. To send a message, use :ZEngine ask {text}."
    require("zengine.notify").warn(message:format(name))
    return
  end
  require("zengine.ui.focus").note_request()
  subcommand.run({ text = text, range = range })
end

---@param lead string
---@param line string
---@return string[]
function M.complete(lead, line)
  local name = line:match("ZE%a*%s+(%S+)%s")
  local words = vim.tbl_keys(subcommands())
  table.sort(words)
  if name then
    local complete = (subcommands()[name] or {}).complete or {}
    if type(complete) == "string" then
      return vim.fn.getcompletion(lead, complete)
    end
    words = complete
  end
  return vim.tbl_filter(function(word)
    return vim.startswith(word, lead)
  end, words)
end

return M
