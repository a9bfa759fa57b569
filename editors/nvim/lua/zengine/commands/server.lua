--- The subcommands that set up the server and look after it.

local actions = require("zengine.ui.actions")
local chats = require("zengine.chats")
local connect = require("zengine.ui.connect")
local links = require("zengine.ui.links")
local notify = require("zengine.notify")
local server = require("zengine.server")

---@param name string
---@return string?
local function folder_named(name)
  local path = vim.fs.abspath(vim.fs.normalize((name:gsub("\\ ", " "))))
  if vim.fn.isdirectory(path) == 1 then
    return vim.uv.fs_realpath(path)
  end
  notify.warn(("%s is not a folder."):format(name))
  return nil
end

---@param root? string
local function restart(root)
  local is_busy = vim.iter(chats.all()):any(function(chat)
    return chat.status.phase ~= "idle"
  end)
  actions.confirm(
    is_busy and "A restart ends the turns that are running." or nil,
    "Restart",
    function()
      server.move(root or server.root or vim.fn.getcwd(-1, -1))
    end
  )
end

---@type table<string, zengine.Subcommand>
return {
  connect = { run = connect.open },
  settings = { run = connect.settings },
  restart = {
    run = function()
      restart()
    end,
  },
  workspace = {
    complete = "dir",
    run = function(call)
      local folder = folder_named(call.text == "" and vim.fn.getcwd() or call.text)
      if folder and folder ~= server.root then
        restart(folder)
      end
    end,
  },
  log = {
    run = function()
      links.open(vim.uri_from_fname(vim.lsp.log.get_filename()), math.huge --[[@as integer]])
    end,
  },
}
