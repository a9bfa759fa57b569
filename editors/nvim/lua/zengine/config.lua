--- The user's options, checked and merged with the defaults. See `:help zengine-setup`.

---@class (exact) zengine.Options
---@field cmd? string[] The command that starts the server.
---@field env? table<string, string>|fun(): table<string, string> Added to its environment.
---@field autostart? boolean Start it when a file of a project is opened.
---@field position? "left"|"right" The side of the panel.
---@field width? number Columns, or a share of the screen when below 1.
---@field pet? boolean Show the pet.
---@field send_position? boolean Tell the agent which file and line you are at.
---@field marks? boolean Mark the changes of the agent in your buffers.
---@field keys? table<string, string|string[]|false> Other keys for the panel's actions.

---@class (exact) zengine.Config
---@field cmd? string[]
---@field env table<string, string>|fun(): table<string, string>
---@field autostart boolean
---@field position "left"|"right"
---@field width? number
---@field pet boolean
---@field send_position boolean
---@field marks boolean
---@field keys table<string, string|string[]|false>

local M = {}

---@type zengine.Config
local DEFAULTS = {
  env = {},
  autostart = true,
  position = "right",
  pet = true,
  send_position = true,
  marks = true,
  keys = {},
}

---@param value any
---@return boolean
local function is_boolean(value)
  return type(value) == "boolean"
end

---@type table<string, [string, fun(value: any): boolean]>
local RULES = {
  cmd = {
    'a list such as { "zengine", "lsp" }',
    function(value)
      return vim.islist(value) and type(value[1]) == "string"
    end,
  },
  env = {
    "a table, or a function that returns one",
    function(value)
      return type(value) == "table" or type(value) == "function"
    end,
  },
  autostart = { "true or false", is_boolean },
  position = {
    '"left" or "right"',
    function(value)
      return value == "left" or value == "right"
    end,
  },
  width = {
    "a number above 0",
    function(value)
      return type(value) == "number" and value > 0
    end,
  },
  pet = { "true or false", is_boolean },
  send_position = { "true or false", is_boolean },
  marks = { "true or false", is_boolean },
  keys = {
    'a table such as { send = "<C-s>" }',
    function(value)
      return type(value) == "table"
    end,
  },
}

M.values = DEFAULTS

--- What was wrong with the last options. Each such option keeps its default.
---@type string[]
M.problems = {}

---@param options zengine.Options
function M.set(options)
  M.values = vim.deepcopy(DEFAULTS)
  M.problems = {}
  for name, value in pairs(options) do
    local rule = RULES[name]
    if not rule then
      table.insert(M.problems, ("There is no option `%s`."):format(name))
    elseif not rule[2](value) then
      table.insert(M.problems, ("`%s` must be %s."):format(name, rule[1]))
    else
      M.values[name] = value
    end
  end
  if #M.problems > 0 then
    require("zengine.notify").warn(table.concat(M.problems, " ") .. " See :help zengine-setup.")
  end
end

--- The user's command, else the one that `zengine install neovim` left, else `zengine` on PATH.
---@return string[]
function M.command()
  if M.values.cmd then
    return M.values.cmd
  end
  local record = vim.api.nvim_get_runtime_file("zengine-install.json", false)[1]
  if record then
    local ok, install = pcall(vim.json.decode, table.concat(vim.fn.readfile(record)))
    if ok and vim.fn.executable(install.command[1]) == 1 then
      return install.command
    end
  end
  return { "zengine", "lsp" }
end

return M
