--- The Context view: whatever sections and rows the server sends.

local Canvas = require("zengine.draw.canvas")
local actions = require("zengine.ui.actions")
local buttons = require("zengine.draw.buttons")
local chats = require("zengine.chats")
local float = require("zengine.ui.float")
local server = require("zengine.server")
local text = require("zengine.text")

local M = {}

local BAR_CELLS = 20
--- Wider values are words, not figures, and are not lined up on the right.
local FIGURE_CELLS = 16

---@param value string
---@param width integer
---@return string
local function padding(value, width)
  return (" "):rep(width - text.width(text.one_line(value)))
end

---@param canvas zengine.Canvas
---@param rows zengine.Row[]
---@param choose fun(id: string, action: zengine.Action)
local function draw_rows(canvas, rows, choose)
  local label_width, value_width = 0, 0
  for _, row in ipairs(rows) do
    label_width = math.max(label_width, math.min(text.width(text.one_line(row.label)), 32))
    value_width = math.max(value_width, text.width(text.one_line(row.value or "")))
  end
  value_width = value_width <= FIGURE_CELLS and value_width or 0
  for _, row in ipairs(rows) do
    local value = row.value or ""
    local chunks = { { "  " .. row.label .. padding(row.label, label_width) } }
    local is_on_button = vim.iter(row.actions):any(function(action)
      return action.label == value
    end)
    if not is_on_button then
      table.insert(chunks, { "  " .. padding(value, value_width) .. value, "ZEngineAccent" })
    end
    local share = row.share
    if share then
      local filled = math.ceil(math.min(math.max(share, 0), 1) * BAR_CELLS)
      table.insert(chunks, { "  " .. ("━"):rep(filled), "ZEngineAccent" })
      table.insert(chunks, { ("─"):rep(BAR_CELLS - filled), "ZEngineMuted" })
    end
    buttons.draw(canvas, chunks, row.actions, function(action)
      choose(row.id, action)
    end)
    if row.detail then
      canvas:paragraph(row.detail, "ZEngineMuted", { "    " })
    end
  end
end

---@param title? string Of the section to open at.
function M.open(title)
  chats.with_current(function(chat)
    ---@type zengine.View, (fun(): boolean)?
    local view, redraw
    local fetch
    local is_due = false

    ---@param id string
    ---@param action zengine.Action
    local function choose(id, action)
      actions.resolve_with_text(
        action,
        { chatId = chat.id, cardId = id, action = action.id },
        fetch
      )
    end

    ---@param width integer
    local function draw(width)
      local canvas = Canvas.new(width)
      for _, section in ipairs(view.sections) do
        canvas:gap()
        canvas:line({ { section.title, "ZEngineTitle" } })
        if section.text then
          canvas:paragraph(section.text, "ZEngineMuted", { "  " })
        end
        draw_rows(canvas, section.rows, choose)
      end
      return canvas
    end

    function fetch()
      server.request("zengine/chat/context", { chatId = chat.id }, function(found)
        view = found
        if not redraw then
          redraw = float.open("Context", draw)
          if title and vim.fn.search(("^%s$"):format(title), "cW") > 0 then
            vim.cmd("normal! zt")
          end
        elseif not redraw() then
          return
        end
        if found.refreshMs and not is_due then
          is_due = true
          vim.defer_fn(function()
            is_due = false
            fetch()
          end, found.refreshMs)
        end
      end)
    end
    fetch()
  end)
end

return M
