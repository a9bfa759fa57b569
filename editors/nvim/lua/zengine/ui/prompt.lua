--- The prompt buffer: its keys, its hint, and the attachments shown under the text.

local Draft = require("zengine.ui.draft")
local attachments = require("zengine.ui.attachments")
local card = require("zengine.ui.card")
local chats = require("zengine.chats")
local completion = require("zengine.ui.completion")
local keys = require("zengine.ui.keys")
local layout = require("zengine.ui.layout")
local panel_keys = require("zengine.ui.panel_keys")
local position = require("zengine.editor.position")
local scratch = require("zengine.ui.scratch")
local text = require("zengine.text")
local unsent = require("zengine.unsent")

local M = {}

local namespace = vim.api.nvim_create_namespace("zengine.prompt")
local BOTH_MODES = { "n", "i" }

---@return zengine.Chunk[]
local function hint()
  local phase = chats.current and chats.current.status.phase or "idle"
  local part = layout.part_of(vim.api.nvim_get_current_win())
  if part == "card" and phase == "idle" then
    return keys.hints({ { "write", "write" }, { "help", "keys" } })
  elseif part == "card" then
    return keys.hints({ { "write", "write" }, { "cancel", "cancel the turn" }, { "help", "keys" } })
  elseif part == "rail" then
    return keys.hints({ { "remove", "remove" }, { "reword", "reword" }, { "help", "more keys" } })
  elseif phase == "paused" then
    return { { ":w", "ZEngineKey" }, { " in the plan resumes", "ZEngineMuted" } }
  elseif part ~= "prompt" and layout.window("card") then
    return { { ":ZEngine card", "ZEngineKey" }, { " goes to the card", "ZEngineMuted" } }
  elseif layout.window("card") then
    return keys.hints({ { "send", "go to the card" }, { "help", "keys" } })
  elseif phase ~= "idle" then
    return keys.hints({ { "send", "steer" }, { "pause", "pause" }, { "cancel", "cancel" } })
  end
  return keys.hints({ { "send", "send" }, { "newline", "new line" }, { "help", "keys" } })
end

---@return zengine.Chunk[]?
local function position_chip()
  local here = position.get()
  if not here then
    return nil
  end
  local is_on = position.is_on()
  local chip = is_on and { (" at %s "):format(text.one_line(position.label(here))), "ZEngineChip" }
    or { " position not sent ", "ZEngineMuted" }
  return { chip, { " " }, unpack(keys.hints({ { "position", is_on and "off" or "on" } })) }
end

function M.render()
  unsent.changed()
  local buffer = M.buffer()
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  if M.draft:text() == "" then
    local options = { virt_text = hint(), virt_text_pos = "overlay" }
    vim.api.nvim_buf_set_extmark(buffer, namespace, 0, 0, options)
  end
  local lines = vim.tbl_map(function(attachment)
    local label = text.one_line(attachments.label(attachment))
    return { { "+ ", "ZEngineMuted" }, { label, "ZEnginePath" } }
  end, M.draft.attachments)
  table.insert(lines, position_chip())
  local last_row = vim.api.nvim_buf_line_count(buffer) - 1
  vim.api.nvim_buf_set_extmark(buffer, namespace, last_row, 0, { virt_lines = lines })
  if layout.is_open() then
    layout.arrange()
  end
end

---@param method "zengine/chat/submit"|"zengine/chat/interrupt"
local function send(method)
  -- With a card open, an attachment alone is a draft, and the key goes to the card.
  if vim.trim(M.draft:text()) == "" and (card.enter() or M.draft:is_empty()) then
    return
  end
  M.draft:send(method, M.draft:take())
  -- In Normal mode, the user can answer a card with one key.
  vim.cmd.stopinsert()
end

---@param key string
local function press(key)
  vim.api.nvim_feedkeys(vim.keycode(key), "in", false)
end

--- The history at the edge of the text, and the arrow's own meaning elsewhere.
---@param step 1|-1
---@return fun()
local function recall(step)
  return function()
    local edge = step == 1 and vim.fn.line("$") or 1
    if vim.fn.pumvisible() == 0 and vim.fn.line(".") == edge then
      M.draft:recall(step)
    else
      press(step == 1 and "<Down>" or "<Up>")
    end
  end
end

---@type zengine.Binding[]
local BINDINGS = {
  {
    name = "send",
    keys = { "<CR>" },
    modes = BOTH_MODES,
    description = "Send, or steer a running turn. With no text, go to the card",
    run = function()
      if not completion.accept() then
        send("zengine/chat/submit")
      end
    end,
  },
  {
    name = "interrupt",
    keys = { "<C-s>", "<C-CR>" },
    modes = BOTH_MODES,
    description = "Stop the turn and send this instead",
    run = function()
      send("zengine/chat/interrupt")
    end,
  },
  {
    name = "newline",
    keys = { "<C-j>", "<S-CR>" },
    modes = { "i" },
    description = "Start a new line",
    run = function()
      press("<CR>")
    end,
  },
  {
    name = "older",
    keys = { "<Up>" },
    modes = BOTH_MODES,
    description = "An older message",
    run = recall(-1),
  },
  {
    name = "newer",
    keys = { "<Down>" },
    modes = BOTH_MODES,
    description = "A newer message",
    run = recall(1),
  },
  {
    name = "attach",
    keys = { "ga" },
    description = "Attach the file beside the panel",
    run = function()
      vim.cmd.ZEngine("add")
    end,
  },
  {
    name = "position",
    keys = { "g." },
    description = "Send, or stop sending, the file and line that you are at",
    run = function()
      vim.cmd.ZEngine("position")
    end,
  },
  {
    name = "drop",
    keys = { "<BS>" },
    description = "Drop the last attachment",
    run = function()
      table.remove(M.draft.attachments)
      M.render()
    end,
  },
}

M.buffer = scratch.lazy_buffer("prompt", function(buffer)
  vim.bo[buffer].modifiable = true
  vim.bo[buffer].undolevels = vim.go.undolevels
  vim.bo[buffer].textwidth = 0
  completion.attach(buffer)
  keys.bind(buffer, panel_keys.after(vim.list_slice(BINDINGS)))
  vim.api.nvim_create_autocmd({ "TextChanged", "TextChangedI", "TextChangedP" }, {
    buffer = buffer,
    callback = M.render,
  })
end)

M.draft = Draft.new(M.buffer, M.render)
unsent.keep("drafts", function()
  return M.draft:all()
end)

vim.api.nvim_create_autocmd({ "CursorMoved", "BufEnter" }, {
  group = vim.api.nvim_create_augroup("zengine.prompt", {}),
  callback = vim.schedule_wrap(function()
    if layout.is_visible() and vim.bo.buftype == "" and vim.fn.getcmdwintype() == "" then
      M.render()
    end
  end),
})

--- Puts the cursor at the end of the draft, in Insert mode.
function M.enter()
  vim.api.nvim_set_current_win(layout.window("prompt") --[[@as integer]])
  vim.api.nvim_win_set_cursor(0, { vim.fn.line("$"), 0 })
  vim.cmd("startinsert!")
end

return M
