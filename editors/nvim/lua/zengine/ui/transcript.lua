--- The transcript buffer: its keys, its scrolling, and what it shows before the first message.

local Blocks = require("zengine.ui.blocks")
local Canvas = require("zengine.draw.canvas")
local actions = require("zengine.ui.actions")
local keys = require("zengine.ui.keys")
local links = require("zengine.ui.links")
local markdown = require("zengine.draw.markdown")
local notify = require("zengine.notify")
local paint = require("zengine.draw.paint")
local panel_keys = require("zengine.ui.panel_keys")
local scratch = require("zengine.ui.scratch")
local server = require("zengine.server")
local text = require("zengine.text")

local M = {}

---@type zengine.Blocks?
local blocks
---@type zengine.Chat?
local shown

---@return zengine.Block? block
---@return integer line The cursor's line in it, counted from 1.
local function at_cursor()
  local line = vim.fn.line(".")
  local block = blocks and blocks.list[blocks:index_at(line)]
  return block, block and line - block.row or 0
end

---@return zengine.Target
local function target()
  local block, line = at_cursor()
  return block and block.canvas.targets[line] or {}
end

--- A file that was deleted can be seen only in the review of its turn.
local function follow_link()
  local link, block = target().link, at_cursor()
  if link and link.deleted and block and shown then
    require("zengine.ui.changes").open({ chatId = shown.id, turnId = block.item.turnId }, link.uri)
  else
    links.follow(link)
  end
end

local function activate()
  local found = target()
  if found.buttons then
    actions.press(found.buttons)
  elseif vim.fn.foldlevel(".") > 0 then
    vim.cmd("normal! za")
  else
    follow_link()
  end
end

--- The code block at the cursor, else the whole item.
local function copy()
  local block, line = at_cursor()
  if not block then
    return
  end
  local lines = vim.split(block.item.text or "", "\n", { plain = true })
  for _, fence in ipairs(markdown.fences(block.canvas.lines)) do
    if fence.first <= line and line <= fence.last then
      lines = fence.code
    end
  end
  vim.fn.setreg(vim.v.register, lines, "l")
  notify.info(("Copied %s."):format(text.count(#lines, "line")))
end

local function explain()
  local tooltip = target().tooltip
  if tooltip then
    require("zengine.ui.float").open("Details", function(width)
      local canvas = Canvas.new(width)
      canvas:prose(tooltip)
      return canvas
    end)
  end
end

---@param step 1|-1
---@return fun()
local function to_message(step)
  return function()
    if not blocks then
      return
    end
    local line = vim.fn.line(".")
    for index = blocks:index_at(line), step == 1 and #blocks.list or 1, step do
      local block = blocks.list[index]
      local start = block.row + (block.has_gap and 2 or 1)
      if block.item.kind == "user" and (start - line) * step > 0 then
        vim.api.nvim_win_set_cursor(0, { start, 0 })
        return
      end
    end
  end
end

M.buffer = scratch.lazy_buffer("transcript", function(buffer)
  blocks = nil
  keys.bind(
    buffer,
    panel_keys.after({
      {
        name = "open",
        keys = { "<CR>" },
        description = "Open the fold, the file or the button",
        run = activate,
      },
      {
        name = "file",
        keys = { "gf", "gF" },
        description = "Go to the file",
        run = follow_link,
      },
      {
        name = "copy",
        keys = { "gy" },
        description = "Copy the code block or the message",
        run = copy,
      },
      {
        name = "details",
        keys = { "K" },
        description = "Explain the chips or buttons",
        run = explain,
      },
      {
        name = "next_message",
        keys = { "]]" },
        description = "Your next message",
        run = to_message(1),
      },
      {
        name = "previous_message",
        keys = { "[[" },
        description = "Your previous message",
        run = to_message(-1),
      },
      panel_keys.write,
    })
  )
end)

---@return zengine.Chunk[]
function M.fold_label()
  return blocks and blocks:fold_label(vim.v.foldstart, vim.v.foldend) or {}
end

--- Call it for each new window, which has none of the folds.
---@param window integer
function M.prepare(window)
  blocks = nil
  scratch.set_options(window, {
    foldenable = true,
    foldlevel = 0,
    foldminlines = 1,
    foldtext = "v:lua.require'zengine.ui.transcript'.fold_label()",
  })
end

---@param chat? zengine.Chat
---@param width integer
---@return zengine.Canvas
local function welcome(chat, width)
  local canvas = Canvas.new(width)
  canvas:raw_line({})
  if not chat then
    local words = server.is_running() and "Starting…"
      or "The server is not running. See :checkhealth zengine."
    canvas:line({ { words, "ZEngineMuted" } })
    return canvas
  end
  canvas:line({ { "Ask a question, or describe a change." } })
  canvas:gap()
  local hints =
    { { "/", "commands" }, { "@", "name a file" }, { ":'<,'>ZEngine", "send a selection" } }
  if not chat.status.model then
    table.insert(hints, 1, { ":ZEngine connect", "connect a model" })
  end
  for _, hint in ipairs(hints) do
    canvas:line({ { ("%-18s"):format(hint[1]), "ZEngineKey" }, { hint[2], "ZEngineMuted" } })
  end
  return canvas
end

--- The transcript follows new text for as long as its cursor is on the last line.
---@param window integer
---@return boolean
function M.is_following(window)
  return blocks == nil
    or vim.api.nvim_win_call(window, function()
      return math.max(vim.fn.line("."), vim.fn.foldclosedend(".")) == vim.fn.line("$")
    end)
end

---@param window integer
function M.scroll_to_end(window)
  vim.api.nvim_win_call(window, function()
    if vim.api.nvim_get_mode().mode:match("^[vV\22]") then
      return
    end
    local last = vim.fn.line("$")
    local column = math.max(#vim.fn.getline(last) - 1, 0)
    local block = blocks and blocks.list[#blocks.list]
    local buttons = block and (block.canvas.targets[#block.canvas.lines] or {}).buttons
    if buttons then
      -- A redraw must not move the cursor from the button that the user is about to press.
      column = vim.fn.line(".") == last and vim.fn.col(".") - 1 or buttons[1].from
    end
    -- From the top, Neovim scrolls so that the window is full.
    vim.fn.winrestview({ topline = 1, skipcol = 0 })
    vim.api.nvim_win_set_cursor(0, { last, column })
  end)
end

---@param chat? zengine.Chat
---@param width integer
function M.render(chat, width)
  if not chat or #chat.items == 0 then
    blocks = nil
    paint.fill(M.buffer(), welcome(chat, width))
    return
  end
  if not blocks or chat ~= shown or not blocks:can_follow(chat.items) then
    blocks = Blocks.new(M.buffer(), function(item, action)
      actions.resolve_item(chat, item, action)
    end)
  end
  shown = chat
  blocks:sync(chat.items, chat.status.phase ~= "idle", width)
end

function M.paint_visible()
  if blocks and vim.api.nvim_buf_is_loaded(blocks.buffer) then
    blocks:paint_visible()
  end
end

return M
