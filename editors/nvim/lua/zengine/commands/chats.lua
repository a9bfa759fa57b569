--- The subcommands that manage chats and their settings.

local actions = require("zengine.ui.actions")
local chats = require("zengine.chats")
local context = require("zengine.ui.context")
local layout = require("zengine.ui.layout")
local notify = require("zengine.notify")
local panel = require("zengine.ui.panel")
local pickers = require("zengine.ui.pickers")
local server = require("zengine.server")
local text = require("zengine.text")

---@param picker "mode"|"model"|"effort"
---@param complete? string[]
---@return zengine.Subcommand
local function setting(picker, complete)
  return {
    complete = complete,
    run = function(call)
      pickers.setting(picker, call.text)
    end,
  }
end

---@param run fun(chat: zengine.Chat, call: zengine.Call)
---@return zengine.Subcommand
local function on_chat(run)
  return {
    run = function(call)
      chats.with_current(function(chat)
        run(chat, call)
      end)
    end,
  }
end

---@param chat zengine.Chat
---@param method "zengine/chat/close"|"zengine/chat/delete"
local function leave(chat, method)
  server.request(method, { chatId = chat.id }, function()
    chats.forget(chat)
  end)
end

--- The export is an unsaved buffer, so that it replaces no file until the user writes it.
---@param exported zengine.ExportedChat
local function show_export(exported)
  local buffer = vim.api.nvim_create_buf(true, false)
  vim.bo[buffer].modeline = false
  pcall(vim.api.nvim_buf_set_name, buffer, vim.fs.basename(exported.fileName))
  local lines = vim.split((exported.markdown:gsub("\n$", "")), "\n", { plain = true })
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, lines)
  vim.api.nvim_set_current_win(layout.code_window())
  vim.api.nvim_win_set_buf(0, buffer)
  vim.bo[buffer].filetype = "markdown"
end

---@type table<string, zengine.Subcommand>
return {
  mode = setting("mode", { "default", "acceptEdits", "auto", "plan", "bypass" }),
  model = setting("model"),
  effort = setting("effort", { "auto", "low", "medium", "high", "xhigh", "max" }),
  context = {
    run = function()
      context.open()
    end,
  },
  decisions = {
    run = function()
      context.open("Decisions")
    end,
  },
  inbox = { run = pickers.inbox },
  chats = {
    run = function(call)
      pickers.chats(call.text)
    end,
  },
  new = {
    run = function(call)
      chats.open()
      vim.cmd.ZEngine({ args = { "ask", call.text ~= "" and call.text or nil }, range = call.range })
    end,
  },
  worktree = {
    run = function(call)
      chats.open_in_worktree(function()
        local words = call.text ~= "" and call.text or nil
        vim.cmd.ZEngine({ args = { "ask", words }, range = call.range })
      end)
    end,
  },
  fork = on_chat(function(chat)
    chats.fork(chat)
    panel.open()
  end),
  rename = on_chat(function(chat, call)
    ---@param title? string
    local function rename(title)
      if title and title ~= "" then
        server.request("zengine/chat/rename", { chatId = chat.id, title = title })
      end
    end
    if call.text ~= "" then
      rename(call.text)
    else
      vim.ui.input({ prompt = "Title: ", default = text.one_line(chat.status.title) }, rename)
    end
  end),
  close = on_chat(function(chat)
    local warning = chat.status.phase ~= "idle" and "Closing this chat cancels its turn." or nil
    actions.confirm(warning, "Close the chat", function()
      leave(chat, "zengine/chat/close")
    end)
  end),
  delete = on_chat(function(chat)
    local warning = ('Delete "%s"? This cannot be undone.'):format(chat.status.title)
    actions.confirm(warning, "Delete the chat", function()
      leave(chat, "zengine/chat/delete")
    end)
  end),
  export = on_chat(function(chat)
    server.request("zengine/chat/export", { chatId = chat.id }, function(exported)
      show_export(exported)
      notify.info(":write saves the export.")
    end)
  end),
}
