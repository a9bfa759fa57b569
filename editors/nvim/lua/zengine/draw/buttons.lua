--- Draws the buttons of an item or a row side by side, each with its place in the line.

local text = require("zengine.text")

local M = {}

local STYLES = { primary = "ZEngineChosen", danger = "ZEngineError" }

---@param canvas zengine.Canvas
---@param lead zengine.Chunk[] What the line holds before them.
---@param actions zengine.Action[]
---@param choose fun(action: zengine.Action)
function M.draw(canvas, lead, actions, choose)
  local chunks, buttons, details, length = {}, {}, {}, 0
  ---@param words string
  ---@param group? string
  local function add(words, group)
    table.insert(chunks, { text.one_line(words), group })
    length = length + #chunks[#chunks][1]
  end
  for _, chunk in ipairs(lead) do
    add(chunk[1], chunk[2])
  end
  for _, action in ipairs(actions) do
    add(" ")
    local from = length
    -- The mark tells the chosen one from the rest on a screen with no colours too.
    local mark = action.style == "primary" and "● " or ""
    add(("[%s%s]"):format(mark, action.label), STYLES[action.style] or "ZEngineButton")
    local function press()
      choose(action)
    end
    table.insert(buttons, { label = action.label, from = from, to = length, press = press })
    table.insert(details, action.detail and ("%s: %s"):format(action.label, action.detail) or nil)
  end
  local tooltip = #details > 0 and table.concat(details, "\n") or nil
  canvas:raw_line(chunks, { buttons = #buttons > 0 and buttons or nil, tooltip = tooltip })
end

return M
