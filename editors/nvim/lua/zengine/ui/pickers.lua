--- Choices through `vim.ui.select`: the mode, the model, the effort, a chat, a waiting card.

local actions = require("zengine.ui.actions")
local card = require("zengine.ui.card")
local chat_state = require("zengine.chat")
local chats = require("zengine.chats")
local notify = require("zengine.notify")
local panel = require("zengine.ui.panel")
local server = require("zengine.server")
local text = require("zengine.text")

local M = {}

local SETTERS = {
  mode = "zengine/chat/setMode",
  model = "zengine/chat/setModel",
  effort = "zengine/chat/setEffort",
}

---@generic T
---@param title string
---@param rows T[]
---@param format fun(row: T): string
---@param run fun(row: T)
local function pick(title, rows, format, run)
  vim.ui.select(rows, {
    prompt = title,
    kind = "zengine",
    format_item = function(row)
      return text.one_line(format(row))
    end,
  }, function(row)
    if row then
      run(row)
    end
  end)
end

--- A value that is typed needs the same confirmation as one that is picked.
---@param picker "mode"|"model"|"effort"
---@param typed string
function M.setting(picker, typed)
  ---@param choice { id: string, label: string, confirm?: string }
  local function set(choice)
    actions.confirm(choice.confirm, choice.label, function()
      chats.request(SETTERS[picker], { [picker] = choice.id }, function()
        notify.info(("The %s is now %s."):format(picker, choice.label))
      end)
    end)
  end
  ---@param found zengine.Choices
  local function choose(found)
    if typed ~= "" then
      set(vim.iter(found.choices):find(function(choice)
        return choice.id == typed
      end) or { id = typed, label = typed })
    elseif #found.choices == 0 then
      notify.warn(("There is nothing to choose from. Try :ZEngine %s {name}."):format(picker))
    else
      pick((picker:gsub("^%l", string.upper)), found.choices, function(choice)
        local description = choice.description and " · " .. choice.description or ""
        return (choice.current and "● " or "  ") .. choice.label .. description
      end, set)
    end
  end
  if picker == "model" and typed ~= "" then
    -- It must work where the provider cannot list its models.
    set({ id = typed, label = typed })
  else
    chats.request("zengine/chat/choices", { picker = picker }, choose)
  end
end

---@param seconds number
---@return string
local function age(seconds)
  for _, unit in ipairs({ { 86400, "d" }, { 3600, "h" }, { 60, "min" } }) do
    if seconds >= unit[1] then
      return ("%d %s ago"):format(math.floor(seconds / unit[1]), unit[2])
    end
  end
  return "just now"
end

---@param query string
function M.chats(query)
  ---@param found zengine.ChatList
  local function choose(found)
    if #found.chats == 0 then
      notify.info(query == "" and "There are no chats here yet." or "No chat holds those words.")
      return
    end
    pick("Chats", found.chats, function(chat)
      local is_current = chats.current and chats.current.id == chat.chatId
      local state = chat.phase ~= "idle" and chat.phase or age(os.time() - chat.updatedAt)
      local detail = chat.detail and " · " .. chat.detail or ""
      return ("%s%s · %s%s"):format(is_current and "● " or "  ", chat.title, state, detail)
    end, function(chat)
      chats.open(chat.chatId)
      panel.open()
    end)
  end
  server.request("zengine/chat/list", { query = query ~= "" and query or nil }, choose)
end

--- For a card that only the Inbox has, such as a notice.
---@param entry zengine.InboxEntry
local function answer_here(entry)
  local words = ("%s %s"):format(entry.card.title, entry.card.text or "")
  pick(text.one_line(vim.trim(words)), entry.card.actions, function(action)
    return action.label
  end, function(action)
    local answer = { chatId = entry.chatId, cardId = entry.card.id, action = action.id }
    actions.resolve_with_text(action, answer)
  end)
end

function M.inbox()
  ---@param found zengine.Inbox
  local function choose(found)
    if #found.entries == 0 then
      notify.info("Nothing is waiting for you.")
      return
    end
    pick("Inbox", found.entries, function(entry)
      return ("%s · %s"):format(entry.card.title, entry.chatTitle)
    end, function(entry)
      chats.open(entry.chatId)
      chats.with_current(function(chat)
        chat.preferred_card = entry.card.id
        panel.open()
        if chat_state.index_of(chat.cards, entry.card.id) then
          card.enter()
        else
          answer_here(entry)
        end
      end)
    end)
  end
  server.request("zengine/inbox", {}, choose)
end

return M
