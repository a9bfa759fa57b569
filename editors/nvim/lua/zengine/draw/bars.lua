--- The window bars of the panel, and the component for the user's status line.

local chats = require("zengine.chats")
local config = require("zengine.config")
local text = require("zengine.text")

local M = {}

local MODE_GROUPS = {
  bypass = "ZEngineError",
  plan = "ZEngineAccent",
  acceptEdits = "ZEngineGood",
  auto = "ZEngineGood",
}
local PHASE_WORDS = { working = "Working", waiting = "Waiting for you", paused = "Paused" }

--- A value for 'winbar' or 'statusline' in which no text can become an item.
---@param chunks zengine.Chunk[]
---@return string
function M.format(chunks)
  local parts = {}
  for _, chunk in ipairs(chunks) do
    local escaped = text.one_line(chunk[1]):gsub("%%", "%%%%")
    table.insert(parts, (chunk[2] and ("%%#%s#"):format(chunk[2]) or "%*") .. escaped)
  end
  return table.concat(parts) .. "%*"
end

---@param except? zengine.Chat
---@return integer
local function waiting_cards(except)
  local count = 0
  for _, chat in ipairs(chats.all()) do
    for _, card in ipairs(chat ~= except and chat.cards or {}) do
      count = count + (card.waiting and 1 or 0)
    end
  end
  return count
end

--- What is going on, or nil between turns.
---@param status zengine.Status
---@return string?
function M.activity(status)
  return status.phase ~= "idle" and (status.activity or PHASE_WORDS[status.phase]) or nil
end

--- Above the transcript: the pet, the title, and what needs attention.
---@param chat? zengine.Chat
---@param width integer
---@return string
function M.header(chat, width)
  if not chat then
    return M.format({ { "Z Engine", "ZEngineTitle" } })
  end
  local pet = config.values.pet and chat.status.pet.face .. " " or ""
  local elsewhere = waiting_cards(chat)
  local badge = (chat.status.readOnly and " read-only" or "")
    .. (elsewhere > 0 and (" Inbox %d"):format(elsewhere) or "")
  local branch = chat.status.branch and " " .. chat.status.branch or ""
  local title = text.truncate(chat.status.title, width - text.width(pet .. branch .. badge) - 1)
  return M.format({ { pet, "ZEngineAccent" }, { title, "ZEngineTitle" } })
    .. "%="
    .. M.format({ { branch, "ZEngineMuted" }, { badge, "ZEngineWarning" } })
end

--- Above the prompt: the mode and the model, then the context meter and the cost.
---@param status? zengine.Status
---@param width integer
---@return string
function M.settings(status, width)
  if not status then
    return " "
  end
  local meter, is_full = "", false
  if status.contextWindow and status.contextTokens > 0 then
    local share = math.min(status.contextTokens / status.contextWindow, 1)
    local dial = ({ "○", "◔", "◑", "◕", "●" })[math.floor(share * 4 + 0.5) + 1]
    meter, is_full = (" %s %d%%"):format(dial, math.ceil(share * 100)), share > 0.85
  end
  local cost = status.cost and " " .. status.cost or ""
  local effort = status.effort and " · " .. status.effort or ""
  local room = width - text.width(status.modeLabel .. effort .. meter .. cost) - 4
  return M.format({
    { status.modeLabel, MODE_GROUPS[status.mode] or "ZEngineTitle" },
    { " · " .. text.truncate(status.model or "no model", math.max(room, 6)), "ZEngineMuted" },
    { effort, "ZEngineMuted" },
  }) .. "%=" .. M.format({
    { meter, is_full and "ZEngineWarning" or "ZEngineMuted" },
    { cost, "ZEngineMuted" },
  })
end

---@return string
function M.component()
  local chat = chats.current
  if not chat then
    return ""
  end
  local parts = { config.values.pet and chat.status.pet.face or "Z" }
  local words, waiting = M.activity(chat.status), waiting_cards()
  if words then
    table.insert(parts, text.truncate(words, 30))
  end
  if waiting > 0 then
    table.insert(parts, ("[%d]"):format(waiting))
  end
  -- Some status lines evaluate a component's text and some do not, so escaping cannot be right
  -- for both. A look-alike is inert in either.
  return (text.one_line(table.concat(parts, " ")):gsub("%%", "％"))
end

return M
