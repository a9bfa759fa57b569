--- Messages to the user, through `vim.notify`.

local text = require("zengine.text")

local M = {}

---@param message string
---@param level integer
local function show(message, level)
  vim.notify(text.without_backticks(text.printable(message)), level, { title = "Z Engine" })
end

--- News that may arrive while the user types. It is cut to one line, because a longer message
--- brings a "Press ENTER" prompt, which would swallow a key.
---@param message string
function M.info(message)
  show(text.truncate("Z Engine: " .. message, vim.v.echospace - 1), vim.log.levels.INFO)
end

--- Why something that the user asked for did not happen, in full.
---@param message string
function M.warn(message)
  show("Z Engine: " .. message, vim.log.levels.WARN)
end

return M
