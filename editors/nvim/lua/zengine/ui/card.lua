--- The card buffer: shows the current chat's first card, and answers it with one key.

local Canvas = require("zengine.draw.canvas")
local Form = require("zengine.ui.form")
local actions = require("zengine.ui.actions")
local chat_state = require("zengine.chat")
local draw = require("zengine.draw.card")
local focus = require("zengine.ui.focus")
local keys = require("zengine.ui.keys")
local layout = require("zengine.ui.layout")
local links = require("zengine.ui.links")
local paint = require("zengine.draw.paint")
local panel_keys = require("zengine.ui.panel_keys")
local scratch = require("zengine.ui.scratch")
local text = require("zengine.text")

local M = {}

--- A new card ignores its keys for this long: a key already on its way was not meant for it.
local GUARD_MS = 400

---@class (exact) zengine.ShownCard
---@field chat zengine.Chat
---@field card zengine.Card
---@field form? zengine.Form
---@field targets table<integer, zengine.Target>
---@field is_armed? boolean It has been on the screen for long enough to be answered.
---@field hidden_keys table<string, table> The mappings that its keys took the place of.

---@type zengine.ShownCard?
local shown
--- Where the cursor goes back to once the cards are answered.
---@type integer?
local came_from

--- What the user has filled in, by the card's id. It outlasts a visit to another chat.
---@type table<string, zengine.Form>
local forms = {}

---@param card zengine.Card
---@return zengine.Action[]
local function menu_of(card)
  return vim.tbl_filter(function(action)
    return action.inMenu
  end, card.actions)
end

---@param current zengine.ShownCard
local function redraw(current)
  local card, hints = current.card, {}
  if current.form then
    local is_last = current.form.index == #card.questions
    if #current.form:question().options == 0 then
      table.insert(hints, { "card_open", "type" })
    elseif not is_last then
      table.insert(hints, { "card_open", "next" })
    end
    table.insert(hints, current.form.index > 1 and { "card_back", "back" } or nil)
  elseif card.documentUri then
    hints = { { "card_open", "edit" } }
  elseif card.preview and card.preview.type == "diff" then
    hints = { { "card_open", "review hunks" } }
  elseif card.preview then
    hints = { { "card_open", "view" } }
  end
  if #menu_of(card) > 0 then
    table.insert(hints, 1, { "card_more", "always…" })
  end
  local canvas = draw.draw(card, {
    width = layout.width(),
    height = layout.card_rows(),
    others = #current.chat.cards - 1,
    hints = keys.hints(hints),
    form = current.form,
  })
  current.targets = canvas.targets
  paint.fill(M.buffer(), canvas)
  layout.arrange()
end

---@param current zengine.ShownCard
---@param action zengine.Action
---@return zengine.ResolveCard
local function answer(current, action)
  local is_form = current.form and action == current.card.actions[1]
  return {
    chatId = current.chat.id,
    cardId = current.card.id,
    action = action.id,
    answers = is_form and current.form:answers() or nil,
  }
end

--- On to the next question. After the last, the form is sent.
---@param current zengine.ShownCard
local function advance(current)
  if not current.form:turn(1) then
    actions.resolve(answer(current, current.card.actions[1]))
  end
end

---@param current zengine.ShownCard
---@param change fun(form: zengine.Form): boolean? Returns true if it answered the question.
local function change_form(current, change)
  if current == shown and layout.is_open() then
    local index = current.form.index
    if change(current.form) and not current.form:question().multiSelect then
      advance(current)
    end
    redraw(current)
    local window = layout.window("card")
    if window and current.form.index ~= index then
      vim.api.nvim_win_set_cursor(window, { 1, 0 })
    end
  end
end

---@param current zengine.ShownCard
---@param option integer 0 is an answer of the user's own.
local function pick(current, option)
  local question = current.form:question()
  if option == 0 and not question.optionsOnly then
    local default = current.form.own[current.form.index]
    vim.ui.input({ prompt = "Your answer: ", default = default }, function(words)
      change_form(current, function(form)
        if words then
          form:write(words)
        end
        return words ~= nil and (words ~= "" or question.optional)
      end)
    end)
  elseif question.options[option] then
    change_form(current, function(form)
      form:choose(option)
      return true
    end)
  end
end

local function open()
  local current = shown
  if not current then
    return
  end
  local card, target = current.card, current.targets[vim.fn.line(".")] or {}
  if current.form and not current.is_armed then
    return
  elseif target.option then
    pick(current, target.option)
  elseif current.form and #current.form:question().options == 0 then
    pick(current, 0)
  elseif current.form then
    change_form(current, function(form)
      if not form:is_missing() then
        advance(current)
      end
    end)
  elseif card.documentUri then
    require("zengine.ui.documents").show(card.documentUri, true)
  elseif card.preview and card.preview.type == "diff" then
    require("zengine.ui.review").open(current.chat, card)
  elseif card.preview then
    require("zengine.ui.float").open(text.one_line(card.title), function(width)
      local canvas = Canvas.new(width)
      draw.draw_body(canvas, card)
      return canvas
    end)
  end
end

---@param step 1|-1
---@return fun()
local function turn_page(step)
  return function()
    if shown and shown.form then
      change_form(shown, function(form)
        form:turn(step)
      end)
    end
  end
end

--- To the nearest option of a question. Where there is none, by one line.
---@param step 1|-1
---@return fun()
local function move(step)
  return function()
    local line, last = vim.fn.line(".") + step, vim.fn.line("$")
    for candidate = line, step == 1 and last or 1, step do
      if shown and (shown.targets[candidate] or {}).option then
        line = candidate
        break
      end
    end
    vim.api.nvim_win_set_cursor(0, { math.max(math.min(line, last), 1), 0 })
  end
end

local function more()
  local current = shown
  local menu = current and current.is_armed and menu_of(current.card) or {}
  if not current or #menu == 0 then
    return
  end
  vim.ui.select(menu, {
    prompt = text.one_line(current.card.title),
    kind = "zengine",
    format_item = function(action)
      return text.one_line(action.label .. (action.detail and ": " .. action.detail or ""))
    end,
  }, function(action)
    if action then
      actions.resolve_with_text(action, answer(current, action))
    end
  end)
end

local function follow_link()
  links.follow(((shown and shown.targets[vim.fn.line(".")]) or {}).link)
end

M.buffer = scratch.lazy_buffer("card", function(buffer)
  shown = nil
  keys.bind(
    buffer,
    panel_keys.after({
      {
        name = "card_open",
        keys = { "<CR>" },
        description = "Open the diff or document, or go on",
        run = open,
      },
      { name = "card_more", keys = { "m" }, description = "The other answers", run = more },
      {
        name = "card_back",
        keys = { "<BS>", "<Left>" },
        description = "The previous question",
        run = turn_page(-1),
      },
      { name = "card_down", keys = { "<Down>" }, description = "The next option", run = move(1) },
      { name = "card_up", keys = { "<Up>" }, description = "The previous option", run = move(-1) },
      {
        name = "card_next",
        keys = { "<Right>" },
        description = "The next question",
        run = turn_page(1),
      },
      { name = "file", keys = { "gf", "gF" }, description = "Go to the file", run = follow_link },
      panel_keys.write,
    })
  )
end)

---@param current zengine.ShownCard
local function bind(current)
  local buffer = M.buffer()
  ---@param key string
  ---@param description string
  ---@param run fun()
  local function map(key, description, run)
    current.hidden_keys[key] = vim.api.nvim_buf_call(buffer, function()
      return vim.fn.maparg(key, "n", false, true)
    end)
    vim.keymap.set("n", key, "<Nop>", { buffer = buffer, nowait = true })
    vim.defer_fn(function()
      if shown == current and vim.api.nvim_buf_is_loaded(buffer) then
        current.is_armed = true
        vim.keymap.set("n", key, run, { buffer = buffer, nowait = true, desc = description })
      end
    end, GUARD_MS)
  end
  for _, keyed in ipairs(draw.keyed_actions(current.card)) do
    map(keyed.key, keyed.action.label, function()
      if keyed.asks_text then
        actions.resolve_with_text(keyed.action, answer(current, keyed.action))
      else
        actions.resolve(answer(current, keyed.action))
      end
    end)
  end
  for option = 0, current.form and 9 or -1 do
    map(tostring(option), "Choose this answer", function()
      pick(current, option)
    end)
  end
end

local function unbind()
  local buffer = M.buffer()
  for key, hidden in pairs(shown and shown.hidden_keys or {}) do
    vim.keymap.del("n", key, { buffer = buffer })
    if hidden.buffer == 1 then
      vim.api.nvim_buf_call(buffer, function()
        vim.fn.mapset(hidden)
      end)
    end
  end
  shown = nil
end

--- Whether the user can have read this card.
---@param card zengine.Card
---@return boolean
function M.is_seen(card)
  local is_in_sight = layout.is_visible() and layout.window("card") ~= nil
  return is_in_sight and shown ~= nil and shown.is_armed == true and shown.card.id == card.id
end

--- Puts the cursor on the card.
---@return boolean found
function M.enter()
  local window, current = layout.window("card"), vim.api.nvim_get_current_win()
  if window and window ~= current then
    came_from = current
    vim.cmd.stopinsert()
    vim.api.nvim_set_current_win(window)
  end
  return window ~= nil
end

--- Takes the cursor back to where it was, if it is on the card.
local function leave()
  if layout.window("card") == vim.api.nvim_get_current_win() then
    local is_back = came_from and vim.list_contains(vim.api.nvim_tabpage_list_wins(0), came_from)
    vim.api.nvim_set_current_win(is_back and came_from or layout.window("prompt") --[[@as integer]])
  end
  came_from = nil
end

local function hide()
  unbind()
  leave()
  layout.hide("card")
end

---@param chat? zengine.Chat
---@param has_draft boolean
function M.render(chat, has_draft)
  local card = chat and chat_state.first_card(chat)
  -- On a short screen the open plan leaves no room to show what a card would approve.
  local is_crowded = chat and chat.status.phase == "paused" and not layout.has_room_for_both()
  if is_crowded or not (chat and card) then
    hide()
    return
  end
  layout.show("card", M.buffer())
  local is_new = not (shown and shown.chat.id == chat.id and shown.card.id == card.id)
  if shown and shown.card.waiting and not card.waiting then
    -- An offer that was behind an approval must not get the key meant for the next approval.
    leave()
  end
  if is_new or not shown then
    unbind()
    local form = forms[card.id] or #card.questions > 0 and Form.new(card.questions) or nil
    forms[card.id] = form
    shown = { chat = chat, card = card, form = form, targets = {}, hidden_keys = {} }
    bind(shown)
  end
  shown.chat, shown.card = chat, card
  redraw(shown)
  local window = layout.window("card")
  if is_new and window then
    vim.api.nvim_win_set_cursor(window, { 1, 0 })
    -- Only from the prompt or the transcript: in a file or the rail, these keys mean other things.
    local part = layout.part_of(vim.api.nvim_get_current_win())
    local is_watching = (part == "prompt" or part == "transcript") and not has_draft
    -- An offer takes it only between turns, straight after a request, as a rewind's card comes.
    local is_asked_for = chat.status.phase == "idle" and focus.is_awaiting()
    if is_watching and (card.waiting and focus.is_idle() or is_asked_for) then
      M.enter()
    end
  end
end

return M
