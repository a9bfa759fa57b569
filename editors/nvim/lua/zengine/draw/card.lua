--- Draws a card of any kind from its fields, and gives each of its actions a key.

local Canvas = require("zengine.draw.canvas")
local preview = require("zengine.draw.preview")
local text = require("zengine.text")

---@class (exact) zengine.KeyedAction
---@field key string
---@field action zengine.Action
---@field asks_text boolean

local M = {}

local SPARE_KEYS = "abcefnprstuvwxyz"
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
    local takes_note = action.textPrompt ~= nil and not action.needsText
    local has_capital = takes_note and key:match("%l") and not taken[key:upper()]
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
    if action == previous and not action.inMenu then
      local note = button(keyed.key, "with a note", "ZEngineMuted")
      vim.list_extend(entries[#entries], { { "  " }, unpack(note) })
    elseif not action.inMenu then
      local entry = button(keyed.key, action.label, STYLES[action.style])
      local detail = action.detail and ": " .. text.without_backticks(action.detail)
      table.insert(entry, detail and { detail, "ZEngineMuted" } or nil)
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
  local header = question.header or question.optional and "optional" or ""
  if place ~= "" or header ~= "" then
    canvas:line({ { place .. header, "ZEngineMuted" } })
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
  if #question.options == 0 then
    local words = own or question.placeholder or "Your answer…"
    canvas:line({ { "❯ ", "ZEngineKey" }, { words, not own and "ZEngineMuted" or nil } })
  elseif not question.optionsOnly then
    canvas:line({
      { "0 ", "ZEngineKey" },
      { icons[own and 2 or 1], own and "ZEngineGood" or "ZEngineMuted" },
      { own or "Your own answer…", not own and "ZEngineMuted" or nil },
    }, { option = 0 })
  end
end

--- What would happen comes first, and then why the user is asked.
---@param canvas zengine.Canvas
---@param card zengine.Card
---@param form? zengine.Form
---@param left_out? integer The lines that were cut from the preview.
function M.draw_body(canvas, card, form, left_out)
  if card.preview then
    preview.draw(canvas, card.preview, 2)
  end
  if left_out then
    canvas:line({ { "  … " .. text.count(left_out, "more line"), "ZEngineWarning" } })
  end
  if card.text then
    canvas:prose(card.text, not form and "ZEngineMuted" or nil)
  end
  if form then
    draw_form(canvas, form)
  end
end

--- The lines of a preview that matter: of a diff, those that change.
---@param shown zengine.Preview
---@return string[]
local function essential_lines(shown)
  if shown.type ~= "diff" then
    return text.lines(shown.text or "")
  end
  return vim.tbl_filter(function(line)
    return line:match("^[+-]") ~= nil
  end, text.lines(shown.diff))
end

--- The same card with only these lines in its preview.
---@param card zengine.Card
---@param lines string[]
---@return zengine.Card
local function with_lines(card, lines)
  local field = card.preview.type == "diff" and "diff" or "text"
  local shown = vim.tbl_extend("force", card.preview, { [field] = table.concat(lines, "\n") })
  return vim.tbl_extend("force", card, { preview = shown })
end

---@class (exact) zengine.CardSetting
---@field width integer
---@field height integer The most rows that it can get.
---@field others integer How many more cards are open.
---@field hints zengine.Chunk[] The keys beside those of the actions.
---@field form? zengine.Form

--- The actions stay in sight. What does not fit above them is cut, and the card says so.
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

  ---@param shown zengine.Card
  ---@param left_out? integer
  ---@return zengine.Canvas?
  local function if_it_fits(shown, left_out)
    local canvas = Canvas.new(setting.width)
    canvas:line(heading)
    M.draw_body(canvas, shown, setting.form, left_out)
    draw_actions(canvas, card, setting.hints)
    return canvas:height() <= setting.height and canvas or nil
  end

  local lines = card.preview and essential_lines(card.preview) or {}
  local fitting = if_it_fits(card) or (#lines > 0 and if_it_fits(with_lines(card, lines)))
  for count = math.min(#lines - 1, setting.height), 1, -1 do
    local head = vim.list_slice(lines, 1, count)
    fitting = fitting or if_it_fits(with_lines(card, head), #lines - count)
  end
  if fitting then
    return fitting
  end
  local canvas = Canvas.new(setting.width)
  canvas:line(vim.list_extend(heading, { { " ↓ scroll", "ZEngineWarning" } }))
  draw_actions(canvas, card, setting.hints)
  M.draw_body(canvas, #lines > 0 and with_lines(card, lines) or card, setting.form)
  return canvas
end

return M
