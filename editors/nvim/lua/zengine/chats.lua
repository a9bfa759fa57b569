--- The chats that are open in this Neovim, which of them is current, and who hears of changes.

local chat_state = require("zengine.chat")
local notify = require("zengine.notify")
local server = require("zengine.server")

local M = {}

---@type zengine.Chat?
M.current = nil

---@type table<string, zengine.Chat>
local open = {}
--- False while the current chat is only what a server that stopped left behind.
local connected = false
---@type (fun(chat: zengine.Chat, event?: zengine.Event))[]
local listeners = {}
--- Events can overtake the snapshot of their chat. They wait here while an open is under way.
---@type zengine.Event[]
local early = {}
local opening = 0
---@type { run: fun(chat: zengine.Chat), fail: fun(message: string) }[]
local waiters = {}

--- The listener gets each event of each open chat, and no event when the current chat changes.
---@param listener fun(chat: zengine.Chat, event?: zengine.Event)
function M.subscribe(listener)
  table.insert(listeners, listener)
end

---@param chat zengine.Chat
---@param event? zengine.Event
local function publish(chat, event)
  for _, listener in ipairs(listeners) do
    listener(chat, event)
  end
  local name = event and event.type:gsub("^%l", string.upper) or "ChatChanged"
  vim.api.nvim_exec_autocmds("User", {
    pattern = "ZEngine" .. name,
    data = event or { chatId = chat.id },
    modeline = false,
  })
end

---@param event zengine.Event
function M.receive(event)
  local chat = open[event.chatId]
  if opening > 0 then
    table.insert(early, event)
  end
  if chat and chat_state.apply(chat, event) then
    publish(chat, event)
  end
end

---@param failure? string
local function finish_opening(failure)
  opening = opening - 1
  if opening > 0 then
    return
  end
  local waiting = waiters
  early, waiters = {}, {}
  if failure and (connected or #waiting == 0) then
    notify.warn(failure)
  end
  for _, waiter in ipairs(waiting) do
    if connected then
      waiter.run(M.current)
    else
      waiter.fail(failure or "No chat is open.")
    end
  end
end

---@param opened zengine.OpenedChat
local function adopt(opened)
  local chat = chat_state.new(opened)
  for _, event in ipairs(early) do
    if event.chatId == chat.id then
      chat_state.apply(chat, event)
    end
  end
  open[chat.id], M.current, connected = chat, chat, true
  publish(chat)
  finish_opening()
end

--- Makes a chat current. Without an id, a new one.
---@param chat_id? string
function M.open(chat_id)
  opening = opening + 1
  server.request("zengine/chat/open", { chatId = chat_id }, adopt, finish_opening)
end

--- Starts a chat in a worktree of its own, and makes it current.
---@param on_opened fun() Not called if that fails, so that no message reaches another chat.
function M.open_in_worktree(on_opened)
  opening = opening + 1
  server.request("zengine/chat/open", { worktree = true }, function(opened)
    adopt(opened)
    on_opened()
  end, finish_opening)
end

---@param chat zengine.Chat
function M.fork(chat)
  opening = opening + 1
  server.request("zengine/chat/fork", { chatId = chat.id }, adopt, finish_opening)
end

--- Opens the current chat again on a new server.
function M.reopen()
  if not M.current or connected or opening > 0 then
    return
  end
  opening = opening + 1
  server.request("zengine/chat/open", { chatId = M.current.id }, adopt, function(failure)
    -- A chat in which nothing happened was never stored.
    if server.client() then
      M.open()
    end
    finish_opening(failure)
  end)
end

--- The server is gone, and with it every turn and card. The transcript stays to be read.
function M.disconnect()
  open, connected = {}, false
  local chat = M.current
  if chat then
    chat.cards = {}
    chat.status = vim.tbl_extend("force", chat.status, { phase = "idle" })
    publish(chat)
  end
end

--- Drops a chat that was closed or deleted. A new one takes the place of the current one.
---@param chat zengine.Chat
function M.forget(chat)
  open[chat.id] = nil
  if M.current and M.current.id == chat.id then
    M.open()
  end
end

--- Runs with the current chat, once there is one.
---@param run fun(chat: zengine.Chat)
---@param fail? fun(message: string)
function M.with_current(run, fail)
  if connected and opening == 0 then
    run(M.current)
    return
  end
  table.insert(waiters, { run = run, fail = fail or notify.warn })
  if M.current then
    M.reopen()
  elseif opening == 0 then
    M.open()
  end
end

--- A request about the current chat.
---@param method zengine.ClientMethod
---@param params? table
---@param on_result? fun(result: any)
---@param on_error? fun(message: string)
function M.request(method, params, on_result, on_error)
  M.with_current(function(chat)
    local named = vim.tbl_extend("keep", params or {}, { chatId = chat.id })
    server.request(method, named, on_result, on_error)
  end, on_error)
end

---@return zengine.Chat[]
function M.all()
  return vim.tbl_values(open)
end

return M
