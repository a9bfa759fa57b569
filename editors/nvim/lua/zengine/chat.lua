--- One chat, as a fold of the server's events over its snapshot.
--- A changed item is always a new table, so a view can tell what to redraw by identity.

---@class (exact) zengine.Chat: zengine.Snapshot
---@field id string
---@field preferred_card? string The id of a card that the user picked in the Inbox.

local M = {}

---@param opened zengine.OpenedChat
---@return zengine.Chat
function M.new(opened)
  return vim.tbl_extend("error", opened.snapshot, { id = opened.chatId })
end

--- Searches from the end, where nearly all changes are.
---@param list { id: string|integer }[]
---@param id string|integer
---@return integer?
function M.index_of(list, id)
  for index = #list, 1, -1 do
    if list[index].id == id then
      return index
    end
  end
  return nil
end

---@param list { id: string|integer }[]
---@param entry { id: string|integer }
local function put(list, entry)
  list[M.index_of(list, entry.id) or #list + 1] = entry
end

---@param list { id: string|integer }[]
---@param id string
local function remove(list, id)
  local index = M.index_of(list, id)
  if index then
    table.remove(list, index)
  end
end

---@param chat zengine.Chat
---@param delta zengine.Delta
local function append(chat, delta)
  local index = M.index_of(chat.items, delta.itemId)
  if index then
    local item = chat.items[index]
    chat.items[index] = vim.tbl_extend("force", item, { text = (item.text or "") .. delta.text })
  end
end

---@type table<string, fun(chat: zengine.Chat, event: any)>
local REDUCERS = {
  textDelta = append,
  reasoningDelta = append,
  outputDelta = append,
  ---@param event zengine.ItemRemoved
  itemRemoved = function(chat, event)
    remove(chat.items, event.itemId)
  end,
  ---@param event zengine.PlanUpdated
  planUpdated = function(chat, event)
    chat.steps, chat.planVersion = event.steps, event.version
  end,
  ---@param event zengine.CardOpened
  cardOpened = function(chat, event)
    put(chat.cards, event.card)
  end,
  ---@param event zengine.CardClosed
  cardClosed = function(chat, event)
    remove(chat.cards, event.cardId)
  end,
  ---@param event zengine.QueueChanged
  queueChanged = function(chat, event)
    chat.queue = event.queue
  end,
  ---@param event zengine.TodosUpdated
  todosUpdated = function(chat, event)
    chat.todos = event.todos
  end,
  ---@param event zengine.StatusChanged
  statusChanged = function(chat, event)
    chat.status = event.status
  end,
}

--- An event of an unknown type still has its item drawn.
---@param chat zengine.Chat
---@param event zengine.Event
---@return boolean applied False for an event that the snapshot already holds.
function M.apply(chat, event)
  if event.seq <= chat.seq then
    return false
  end
  chat.seq = event.seq
  if event.item then
    put(chat.items, event.item)
  end
  if REDUCERS[event.type] then
    REDUCERS[event.type](chat, event)
  end
  return true
end

--- The card to show: the one picked, else the oldest that the turn waits for, else the oldest offer.
---@param chat zengine.Chat
---@return zengine.Card?
function M.first_card(chat)
  local picked = chat.preferred_card and M.index_of(chat.cards, chat.preferred_card)
  if picked then
    return chat.cards[picked]
  end
  for _, card in ipairs(chat.cards) do
    if card.waiting then
      return card
    end
  end
  return chat.cards[1]
end

return M
