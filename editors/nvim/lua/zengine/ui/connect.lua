--- The first-run guide: says which model was found, or helps to connect one.

local Canvas = require("zengine.draw.canvas")
local float = require("zengine.ui.float")
local links = require("zengine.ui.links")
local notify = require("zengine.notify")
local server = require("zengine.server")

local M = {}

---@param setup zengine.Setup
local function edit_settings(setup)
  vim.fn.mkdir(vim.fs.dirname(vim.uri_to_fname(setup.settingsUri)), "p")
  links.open(setup.settingsUri)
end

--- Neovim has no store for secrets, so the key is kept in memory and nowhere else.
---@param provider zengine.ProviderOffer
local function ask_for_key(provider)
  local answered, key = pcall(vim.fn.inputsecret, provider.keyVariable .. ": ")
  if answered and vim.trim(key) ~= "" then
    server.secrets[provider.keyVariable] = vim.trim(key)
    server.restart()
    M.open()
  end
end

---@param setup zengine.Setup
---@param width integer
---@return zengine.Canvas
local function draw(setup, width)
  local canvas = Canvas.new(width)
  if setup.model then
    canvas:line({ { "✓ ", "ZEngineGood" }, { "Connected to " .. setup.model } })
  else
    canvas:paragraph(setup.help or "No model was found.")
  end
  canvas:gap()
  ---@param label string
  ---@param run fun()
  local function button(label, run)
    canvas:line({ { ("[%s]"):format(label), "ZEngineKey" } }, {
      activate = function()
        vim.api.nvim_win_close(0, true)
        run()
      end,
    })
  end
  for _, provider in ipairs(setup.providers) do
    button("Enter a key for " .. provider.label, function()
      ask_for_key(provider)
    end)
  end
  button("Edit the settings", function()
    edit_settings(setup)
  end)
  button("Look again", M.open)
  canvas:gap()
  canvas:paragraph(
    "<CR> chooses. A key lasts until Neovim exits: to keep one, see :help zengine-api-key.",
    "ZEngineMuted"
  )
  return canvas
end

function M.open()
  if not server.client() then
    notify.info("Starting the server…")
  end
  server.request("zengine/setup", {}, function(setup)
    float.open("Connect a model", function(width)
      return draw(setup, width)
    end)
  end)
end

function M.settings()
  server.request("zengine/setup", {}, edit_settings)
end

return M
