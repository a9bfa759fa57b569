--- The keys that all parts of the panel share.

local layout = require("zengine.ui.layout")

local M = {}

---@param name string
---@return fun()
local function subcommand(name)
  return function()
    vim.cmd.ZEngine(name)
  end
end

local function next_part()
  local order = { "prompt", "card", "rail", "transcript", "prompt", "card", "rail" }
  local current, is_past = layout.part_of(vim.api.nvim_get_current_win()), false
  for _, part in ipairs(order) do
    local window = is_past and layout.window(part)
    if window then
      vim.api.nvim_set_current_win(window)
      return
    end
    is_past = is_past or part == current
  end
end

---@type zengine.Binding[]
local SHARED = {
  {
    name = "next_part",
    keys = { "<Tab>" },
    description = "Go to the next part of the panel",
    run = next_part,
  },
  {
    name = "mode",
    keys = { "<S-Tab>" },
    description = "Choose the mode",
    run = subcommand("mode"),
  },
  {
    name = "pause",
    keys = { "gp" },
    description = "Pause, and edit the plan as text",
    run = subcommand("pause"),
  },
  {
    name = "cancel",
    keys = { "<C-c>" },
    description = "Cancel the turn",
    run = subcommand("cancel"),
  },
  { name = "close", keys = { "q" }, description = "Close the panel", run = layout.close },
}

--- For the parts that cannot be typed in.
---@type zengine.Binding
M.write =
  { name = "write", keys = { "i" }, description = "Write a message", run = subcommand("ask") }

---@param own zengine.Binding[]
---@return zengine.Binding[]
function M.after(own)
  return vim.list_extend(own, SHARED)
end

return M
