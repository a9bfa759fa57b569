--- `:checkhealth zengine`.

local config = require("zengine.config")
local server = require("zengine.server")

local M = {}

local START_TIMEOUT_MS = 30000

local function check_plugin()
  vim.health.start("Plugin")
  vim.health.ok("Neovim " .. tostring(vim.version()))
  for _, problem in ipairs(config.problems) do
    vim.health.error(problem, "See :help zengine-setup.")
  end
  if vim.treesitter.language.add("markdown") and vim.treesitter.language.add("markdown_inline") then
    vim.health.ok("The Markdown parsers are there")
  else
    vim.health.warn("Neovim's Markdown parsers are missing, so answers have no highlighting.")
  end
end

local function check_server()
  vim.health.start("Server")
  local command = config.command()
  if vim.fn.executable(command[1]) == 0 then
    vim.health.error(("`%s` was not found."):format(command[1]), "See :help zengine-install.")
    return
  end
  vim.health.ok("Command: " .. table.concat(command, " "))
  ---@type zengine.Setup?, string?
  local setup, failure
  server.request("zengine/setup", {}, function(result)
    setup = result
  end, function(message)
    failure = message
  end)
  vim.wait(START_TIMEOUT_MS, function()
    return setup ~= nil or failure ~= nil
  end)
  local client = server.client()
  if not (setup and client) then
    vim.health.error(
      failure or "The server did not answer.",
      "Its log is " .. vim.lsp.log.get_filename()
    )
    return
  end
  local version = vim.tbl_get(client, "server_info", "version") or ""
  vim.health.ok(("Z Engine %s is running in %s"):format(version, server.root))
  if setup.model then
    vim.health.ok("Model: " .. setup.model)
  else
    vim.health.error(setup.help or "No model was found.", "Run :ZEngine connect.")
  end
  vim.health.info("Settings: " .. vim.uri_to_fname(setup.settingsUri))
end

function M.check()
  check_plugin()
  check_server()
end

return M
