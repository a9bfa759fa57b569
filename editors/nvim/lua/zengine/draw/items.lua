--- Draws the items of a transcript.

local Canvas = require("zengine.draw.canvas")
local buttons = require("zengine.draw.buttons")
local highlights = require("zengine.draw.highlights")
local preview = require("zengine.draw.preview")
local text = require("zengine.text")

local M = {}

local LIVE_LINES = 5

---@type zengine.Chunk
local WARNING_ICON = { "! ", "ZEngineWarning" }

---@type table<string, zengine.Chunk>
local TOOL_ICONS = {
  running = { "● ", "ZEngineAccent" },
  ok = { "✓ ", "ZEngineGood" },
  error = { "✗ ", "ZEngineError" },
  denied = { "⊘ ", "ZEngineWarning" },
  cancelled = { "– ", "ZEngineMuted" },
}

--- The end of text that is still arriving.
---@param canvas zengine.Canvas
---@param body string
local function draw_tail(canvas, body)
  local lines = text.lines(text.without_terminal_codes(body:sub(-4000)))
  for index = math.max(#lines - LIVE_LINES + 1, 1), #lines do
    canvas:line({ { "  " .. text.truncate(lines[index], canvas.width - 3), "ZEngineMuted" } })
  end
end

---@param canvas zengine.Canvas
---@param chips zengine.Chip[]
local function draw_chips(canvas, chips)
  local entries, tooltips = {}, {}
  for _, chip in ipairs(chips) do
    local groups =
      { "ZEngineChip", chip.tone ~= "neutral" and highlights.of_tone(chip.tone) or nil }
    table.insert(entries, { { (" %s "):format(text.one_line(chip.text)), groups } })
    table.insert(tooltips, chip.tooltip and ("%s: %s"):format(chip.text, chip.tooltip) or nil)
  end
  for _, row in ipairs(canvas:flow(entries, " ")) do
    canvas:raw_line({}, { tooltip = #tooltips > 0 and table.concat(tooltips, "\n") or nil })
    canvas:mark({ virt_text = row, virt_text_pos = "inline" })
  end
end

--- One line. The title gives way to the result when both do not fit.
---@param item zengine.ToolItem
---@param width integer
---@return zengine.Chunk[] heading
---@return boolean is_cut
local function tool_heading(item, width)
  local result = {}
  if item.preview and item.preview.type == "diff" and item.status == "ok" then
    result = preview.diff_size(item.preview --[[@as zengine.DiffPreview]])
  elseif item.summary then
    local summary = text.truncate(text.without_backticks(item.summary), math.floor(width / 3))
    result = { { " · " .. summary, "ZEngineMuted" } }
  end
  local tool = text.one_line(item.label or item.tool) .. " "
  local room = width - text.width(tool) - 5
  for _, chunk in ipairs(result) do
    room = room - text.width(chunk[1])
  end
  local title = text.truncate(item.title, math.max(room, 8))
  local heading = {
    item.wentBadly and WARNING_ICON or TOOL_ICONS[item.status] or TOOL_ICONS.cancelled,
    { tool, "ZEngineTitle" },
    { title, item.link and "ZEnginePath" or nil },
  }
  return vim.list_extend(heading, result), title ~= item.title
end

---@type table<string, fun(canvas: zengine.Canvas, item: any, is_live: boolean)>
local KINDS = {}

---@param item zengine.UserItem
function KINDS.user(canvas, item)
  canvas:paragraph(
    item.text,
    "ZEngineUser",
    { item.steering and "↳ " or "❯ ", "ZEngineAccent" }
  )
  for _, label in ipairs(item.attachments) do
    canvas:line({ { "  + ", "ZEngineMuted" }, { label, "ZEnginePath" } })
  end
end

---@param item zengine.TextItem
function KINDS.assistant(canvas, item)
  canvas:source(vim.trim(item.text), "markdown")
end

KINDS.output = KINDS.assistant

---@param item zengine.TextItem
function KINDS.reasoning(canvas, item, is_live)
  local heading = { { is_live and "∴ Thinking…" or "∴ Reasoning", "ZEngineMuted" } }
  canvas:line(heading)
  if is_live then
    draw_tail(canvas, item.text)
  else
    canvas:paragraph(vim.trim(item.text), "ZEngineMuted", { "  " })
    canvas.fold_label = heading
  end
end

---@param item zengine.ToolItem
function KINDS.tool(canvas, item)
  local heading, is_cut = tool_heading(item, canvas.width)
  canvas:line(heading, { link = item.link, tooltip = item.summary })
  if item.status == "running" then
    if item.text ~= "" then
      draw_tail(canvas, item.text)
    end
    return
  end
  if item.preview then
    preview.draw(canvas, item.preview, 2)
  elseif is_cut then
    canvas:paragraph(item.title, nil, { "  " })
  end
  if item.text ~= "" then
    canvas:paragraph(text.without_terminal_codes(item.text), "ZEngineMuted", { "  " })
  end
  canvas.fold_label = heading
end

---@param item zengine.NoteItem
function KINDS.notice(canvas, item)
  local group = highlights.of_tone(item.tone)
  local is_grave = item.tone == "warning" or item.tone == "error"
  canvas:prose(item.text, group, { is_grave and "! " or "· ", group })
end

---@param item zengine.NoteItem
function KINDS.chip(canvas, item)
  draw_chips(canvas, { { text = item.text, tone = item.tone } })
  for _, file in ipairs(item.files) do
    canvas:line({ { "  + ", "ZEngineMuted" }, { file.path, "ZEnginePath" } }, { link = file })
  end
end

---@param item zengine.NoteItem
function KINDS.divider(canvas, item)
  canvas:line({ { "── " .. item.text .. " ", highlights.of_tone(item.tone) } })
  local rule = { { ("─"):rep(vim.o.columns), "ZEngineMuted" } }
  canvas:mark({ virt_text = rule, virt_text_pos = "overlay" }, #canvas.lines[#canvas.lines])
end

---@param item zengine.ReceiptItem
function KINDS.receipt(canvas, item)
  draw_chips(canvas, item.chips)
  for _, file in ipairs(item.files) do
    local fate = { file.deleted and "  deleted" or "", "ZEngineMuted" }
    canvas:line({ { "± ", "ZEngineMuted" }, { file.path, "ZEnginePath" }, fate }, { link = file })
  end
  for _, incident in ipairs(item.incidents) do
    local group = incident.kind == "error" and "ZEngineError" or "ZEngineWarning"
    canvas:prose(incident.text, group, { "! ", group })
  end
end

--- A kind that a newer server sends shows whatever words it has.
---@param canvas zengine.Canvas
---@param item table
local function draw_unknown(canvas, item)
  local words = item.text or item.title
  canvas:paragraph(type(words) == "string" and words or item.kind, nil, { "· ", "ZEngineMuted" })
end

--- Whether an item is drawn right under the one before it, with no empty line.
---@param previous? zengine.Item
---@param item zengine.Item
---@return boolean
function M.follows_closely(previous, item)
  return not previous
    or (previous.kind == item.kind and (item.kind == "tool" or item.kind == "chip"))
end

---@class (exact) zengine.ItemSetting
---@field width integer
---@field is_live boolean It is the last item of a turn that is running.
---@field has_gap boolean
---@field choose fun(item: zengine.Item, action: zengine.Action)

---@param item zengine.Item
---@param setting zengine.ItemSetting
---@return zengine.Canvas
function M.draw(item, setting)
  local canvas = Canvas.new(setting.width)
  if setting.has_gap then
    canvas:raw_line({})
  end
  local first = #canvas.lines + 1
  local draw = KINDS[item.kind] or draw_unknown
  draw(canvas, item, setting.is_live)
  local actions = item.actions or {}
  -- Buttons must stay in sight, so an item that has any is not folded.
  if canvas.fold_label and #canvas.lines > first and #actions == 0 then
    canvas.fold_from = first
  end
  if #actions > 0 then
    buttons.draw(canvas, { { " " } }, actions, function(action)
      setting.choose(item, action)
    end)
  end
  if #canvas.lines == 0 then
    canvas:raw_line({})
  end
  return canvas
end

--- The line that stands for a folded run of tool calls.
---@param calls zengine.ToolItem[]
---@param width integer
---@return zengine.Chunk[]
function M.group_label(calls, width)
  local names, failed = {}, 0
  for _, call in ipairs(calls) do
    if not vim.list_contains(names, call.label or call.tool) then
      table.insert(names, call.label or call.tool)
    end
    failed = failed + (call.status == "ok" and 0 or 1)
  end
  local count = text.count(#calls, "call")
  local trouble = failed > 0 and (" · %d not ok"):format(failed) or ""
  local room = math.max(width - text.width(count .. trouble) - 8, 8)
  return {
    failed == 0 and TOOL_ICONS.ok or WARNING_ICON,
    { count, "ZEngineTitle" },
    { trouble, "ZEngineWarning" },
    { " · " .. text.truncate(table.concat(names, ", "), room), "ZEngineMuted" },
  }
end

return M
