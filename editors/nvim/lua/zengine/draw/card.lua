--- Draws a card of any kind from its fields, and gives each of its actions a key.

local Canvas = require("zengine.draw.canvas")
local preview = require("zengine.draw.preview")

---@class (exact) zengine.KeyedAction
---@field key string
---@field action zengine.Action
---@field asks_text boolean

local M = {}

local SPARE_KEYS = "abcefmnprstuvwxyz"
local STYLES = { primary = "ZEngineUser", danger = "ZEngineError" }

--- An action that may take text gets two keys: its own, and the capital, which asks for the text.
--- The digits of a form are its options'.
---@param card zengine.Card
---@return zengine.KeyedAction[]
function M.keyed_actions(card)
  local taken, keyed = {}, {}
  for _, action in ipairs(card.actions) do
    taken[action.key or ""] = action
  end
  for _, action in ipairs(card.actions) do
    local key = action.key or ""
    if taken[key] ~= action or not key:match(#card.questions > 0 and "^%a$" or "^%w$") then
      key = vim.iter((SPARE_KEYS .. SPARE_KEYS:upper()):gmatch(".")):find(function(spare)
        return not taken[spare]
      end)
      taken[key] = action
    end
    local has_capital = action.textPrompt ~= nil and key:match("%l") and not taken[key:upper()]
    table.insert(keyed, { key = key, action = action, asks_text = not has_capital })
    if has_capital then
      taken[key:upper()] = action
      table.insert(keyed, { key = key:upper(), action = action, asks_text = true })
    end
  end
  return keyed
end

---@param key string
---@param label string
---@param group? string
---@return zengine.Chunk[]
local function button(key, label, group)
  return { { key .. " ", "ZEngineKey" }, { label, group } }
end

---@param canvas zengine.Canvas
---@param card zengine.Card
---@param extra zengine.Chunk[]
local function draw_actions(canvas, card, extra)
  local entries, previous = {}, nil
  for _, keyed in ipairs(M.keyed_actions(card)) do
    local action = keyed.action
    if action == previous then
      vim.list_extend(
        entries[#entries],
        { { "  " }, unpack(button(keyed.key, "with a note", "ZEngineMuted")) }
      )
    else
      local entry = button(keyed.key, action.label, STYLES[action.style])
      table.insert(entry, action.detail and { " " .. action.detail, "ZEngineMuted" } or nil)
      table.insert(entries, entry)
    end
    previous = action
  end
  table.insert(entries, #extra > 0 and extra or nil)
  for _, row in ipairs(canvas:flow(entries, "  ")) do
    canvas:line(row)
  end
end

---@param canvas zengine.Canvas
---@param form zengine.Form
local function draw_form(canvas, form)
  local question = form:question()
  local place = #form.questions > 1 and ("%d/%d "):format(form.index, #form.questions) or ""
  if place ~= "" or question.header then
    canvas:line({ { place .. (question.header or ""), "ZEngineMuted" } })
  end
  canvas:paragraph(question.question, "ZEngineUser")
  local icons = question.multiSelect and { "[ ] ", "[x] " } or { "○ ", "● " }
  for number, option in ipairs(question.options) do
    local is_chosen = form.chosen[form.index][number]
    canvas:line({
      { number <= 9 and number .. " " or "  ", "ZEngineKey" },
      { icons[is_chosen and 2 or 1], is_chosen and "ZEngineGood" or "ZEngineMuted" },
      { option.label },
      { option.description and "  " .. option.description or "", "ZEngineMuted" },
    }, { option = number })
  end
  local own = form.own[form.index]
  canvas:line({
    { "0 ", "ZEngineKey" },
    { icons[own and 2 or 1], own and "ZEngineGood" or "ZEngineMuted" },
    { own or "Your own answer…", not own and "ZEngineMuted" or nil },
  })
end

---@param canvas zengine.Canvas
---@param card zengine.Card
---@param form? zengine.Form
local function draw_body(canvas, card, form)
  if card.text then
    canvas:paragraph(card.text, "ZEngineMuted")
  end
  if card.preview then
    preview.draw(canvas, card.preview, 2)
  end
  if form then
    draw_form(canvas, form)
  end
end

--- The same card in fewer rows: a diff with no context, and a detail that repeats only once.
---@param card zengine.Card
---@return zengine.Card
local function tightened(card)
  local tight = vim.deepcopy(card)
  for index, action in ipairs(tight.actions) do
    if action.detail == (card.actions[index + 1] or {}).detail then
      action.detail = nil
    end
  end
  if tight.preview and tight.preview.type == "diff" then
    tight.preview.diff = tight.preview.diff:gsub("%f[^\n] [^\n]*\n", "")
  end
  return tight
end

---@class (exact) zengine.CardSetting
---@field width integer
---@field height integer The most rows that it can get.
---@field others integer How many more cards are open.
---@field hints zengine.Chunk[] The keys beside those of the actions.
---@field form? zengine.Form

--- The actions come last, unless that would push them out of sight.
---@param card zengine.Card
---@param setting zengine.CardSetting
---@return zengine.Canvas
function M.draw(card, setting)
  local heading = {
    { "◆ ", card.waiting and "ZEngineWarning" or "ZEngineAccent" },
    { card.title, "ZEngineTitle" },
  }
  local diff = card.preview and card.preview.type == "diff" and card.preview or nil
  if diff then
    ---@cast diff zengine.DiffPreview
    table.insert(
      heading,
      not card.title:find(diff.path, 1, true) and { " " .. diff.path, "ZEnginePath" } or nil
    )
    vim.list_extend(heading, preview.diff_size(diff))
  end
  table.insert(
    heading,
    setting.others > 0 and { (" (%d more)"):format(setting.others), "ZEngineMuted" } or nil
  )

  for _, is_tight in ipairs({ false, true }) do
    local canvas = Canvas.new(setting.width)
    canvas:line(heading)
    draw_body(canvas, is_tight and tightened(card) or card, setting.form)
    if not is_tight then
      canvas:gap()
    end
    draw_actions(canvas, is_tight and tightened(card) or card, setting.hints)
    if canvas:height() <= setting.height then
      return canvas
    end
  end
  local canvas = Canvas.new(setting.width)
  canvas:line(vim.list_extend(heading, { { " ↓ scroll", "ZEngineWarning" } }))
  draw_actions(canvas, tightened(card), setting.hints)
  draw_body(canvas, tightened(card), setting.form)
  return canvas
end

return M
