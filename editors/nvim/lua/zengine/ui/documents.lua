--- The files that the server hands to the user to edit, the plan and a proposal, as ordinary
--- buffers in a window above the code.

local bars = require("zengine.draw.bars")
local buffers = require("zengine.editor.buffers")
local chats = require("zengine.chats")
local focus = require("zengine.ui.focus")
local layout = require("zengine.ui.layout")
local notify = require("zengine.notify")
local scratch = require("zengine.ui.scratch")
local server = require("zengine.server")

local M = {}

local MIN_ROWS = 10
local MIN_PLAN_COLUMNS = 70
local PLAN_HINT = {
  { ":w", "ZEngineKey" },
  { " run  ", "ZEngineMuted" },
  { "dd", "ZEngineKey" },
  { " remove  ", "ZEngineMuted" },
  { "ddp", "ZEngineKey" },
  { " move  ", "ZEngineMuted" },
  { "o", "ZEngineKey" },
  { " add, in your own words", "ZEngineMuted" },
}
local PROPOSAL_HINT = { { "Edit freely, then answer the card", "ZEngineMuted" } }

--- The document of each open card, by chat id and card id.
---@type table<string, string>
local card_documents = {}
--- The plan document that was opened for each chat, by its id.
---@type table<string, string>
local plan_documents = {}
---@alias zengine.CursorOrigin { window: integer, is_in_panel: boolean }
--- Where the cursor was before a document took it.
---@type zengine.CursorOrigin?
local came_from

--- Neovim would put the cursor in the code, where the key meant for a card would change a file.
---@param place? zengine.CursorOrigin
local function go_back(place)
  if place and vim.list_contains(vim.api.nvim_tabpage_list_wins(0), place.window) then
    vim.api.nvim_set_current_win(place.window)
  elseif place and place.is_in_panel and layout.is_visible() then
    -- The card made way for the plan. If it is not back yet, it takes the cursor from the prompt.
    vim.api.nvim_set_current_win(layout.window("prompt") --[[@as integer]])
    require("zengine.ui.card").enter()
  end
end

---@param buffer integer
---@return integer
local function open_window(buffer)
  local code, is_plan = layout.code_window(), vim.bo[buffer].filetype == "zplan"
  local wanted = math.max(vim.api.nvim_buf_line_count(buffer) + 4, MIN_ROWS)
  local height = math.min(wanted, math.floor(vim.api.nvim_win_get_height(code) * 0.7))
  -- Steps need whole lines. A proposal never takes the panel's rows, since its card needs them.
  local is_full_width = is_plan and vim.api.nvim_win_get_width(code) < MIN_PLAN_COLUMNS
  local placement =
    { win = is_full_width and -1 or code, split = "above", height = math.max(height, 1) }
  local window = vim.api.nvim_open_win(buffer, false, placement)
  scratch.set_options(window, {
    breakindent = true,
    linebreak = true,
    statusline = is_plan and " Plan %m" or " Proposal %m",
    winbar = bars.format(is_plan and PLAN_HINT or PROPOSAL_HINT),
    winfixbuf = true,
    winfixheight = true,
    wrap = true,
  })
  vim.api.nvim_create_autocmd("WinClosed", {
    pattern = tostring(window),
    once = true,
    callback = function()
      if vim.api.nvim_get_current_win() == window then
        -- Taken now, since the server's answer to `:wq` may come first and clear it.
        vim.schedule_wrap(go_back)(came_from)
        came_from = nil
      end
    end,
  })
  return window
end

---@param uri string
---@param enter boolean
---@return integer buffer
function M.show(uri, enter)
  local buffer = buffers.find(uri) or buffers.load_untrusted(uri)
  buffers.refresh(buffer)
  local window = vim.fn.bufwinid(buffer)
  if window == -1 then
    window = open_window(buffer)
  end
  local current = vim.api.nvim_get_current_win()
  if enter and window ~= current then
    came_from = { window = current, is_in_panel = layout.part_of(current) ~= nil }
    vim.api.nvim_set_current_win(window)
  end
  return buffer
end

--- A plan that is refused stays, or comes back after `:wq`.
---@param chat_id string
---@param uri? string
function M.resume(chat_id, uri)
  focus.note_request()
  local is_draft = chats.current
    and chats.current.id == chat_id
    and chats.current.status.phase == "idle"
  server.request("zengine/plan/resume", { chatId = chat_id }, function()
    -- A draft runs with the next request, so that is what the user writes next.
    if is_draft and focus.is_awaiting() then
      vim.cmd.ZEngine("ask")
    end
  end, function(failure)
    if uri and buffers.find(uri) then
      M.show(uri, focus.is_awaiting())
    end
    notify.warn(failure)
  end)
end

---@param chat_id string
---@param uri string
---@param enter boolean
function M.show_plan(chat_id, uri, enter)
  local buffer = M.show(uri, enter)
  plan_documents[chat_id] = uri
  local group = vim.api.nvim_create_augroup("zengine.plan", { clear = false })
  vim.api.nvim_clear_autocmds({ group = group, buffer = buffer })
  vim.api.nvim_create_autocmd("BufWritePost", {
    group = group,
    buffer = buffer,
    callback = function(event)
      -- `:w other` is only a copy.
      if vim.uv.fs_realpath(event.match) == vim.uv.fs_realpath(vim.uri_to_fname(uri)) then
        M.resume(chat_id, uri)
      end
    end,
  })
end

---@param uri string
---@param keep_unsaved boolean
local function close(uri, keep_unsaved)
  local buffer = buffers.find(uri)
  if not buffer or (keep_unsaved and vim.bo[buffer].modified) then
    return
  end
  if vim.api.nvim_get_current_buf() == buffer then
    -- Keys that are on their way must not be typed into another buffer.
    vim.cmd.stopinsert()
    go_back(came_from)
  end
  came_from = nil
  vim.api.nvim_buf_delete(buffer, { force = true })
end

---@param chat_id string
---@param card zengine.Card
---@param is_current boolean
local function open_for_card(chat_id, card, is_current)
  card_documents[chat_id .. "/" .. card.id] = card.documentUri
  if card.documentUri and is_current then
    M.show(card.documentUri, false)
  end
end

---@param chat zengine.Chat
---@param event? zengine.Event
---@param is_current boolean
function M.follow(chat, event, is_current)
  if not event then
    -- After a restart, the server has taken the edits from the plan that it was paused on.
    if plan_documents[chat.id] and plan_documents[chat.id] ~= chat.status.planUri then
      close(plan_documents[chat.id], false)
      plan_documents[chat.id] = nil
    end
    if chat.status.planUri and chat.status.phase == "paused" then
      M.show_plan(chat.id, chat.status.planUri, false)
    end
    for _, card in ipairs(chat.cards) do
      open_for_card(chat.id, card, is_current)
    end
  elseif event.type == "planPaused" and is_current then
    local window = vim.api.nvim_get_current_win()
    local enter = focus.is_awaiting() or (layout.part_of(window) ~= nil and focus.is_idle())
    M.show_plan(chat.id, event.uri, enter)
  elseif event.type == "planResumed" then
    close(event.uri, false)
  elseif event.type == "cardOpened" and not card_documents[chat.id .. "/" .. event.card.id] then
    open_for_card(chat.id, event.card, is_current)
  elseif event.type == "cardClosed" then
    local key = chat.id .. "/" .. event.cardId
    if card_documents[key] then
      -- Nobody has read the edits to a card that was withdrawn.
      close(card_documents[key], event.action == nil)
      card_documents[key] = nil
    end
  end
end

return M
