--- The public Lua API. See `:help zengine-api`.

local M = {}

--- Optional: the defaults work without it.
---@param options? zengine.Options
function M.setup(options)
  require("zengine.config").set(options or {})
  require("zengine.entry")
end

--- The status of the current chat, or nil before there is one.
---@return zengine.Status?
function M.status()
  -- A status line calls this from start-up on, and must not load the plugin by doing so.
  local chat = package.loaded["zengine.chats"] and require("zengine.chats").current
  return chat and vim.deepcopy(chat.status) or nil
end

--- The pet and what the agent is doing, as text that is safe anywhere in a status line.
---@return string
function M.statusline()
  if not package.loaded["zengine.chats"] then
    return ""
  end
  return require("zengine.draw.bars").component()
end

return M
