--- The panel as a whole: opens it, and redraws its parts as the current chat changes.

local bars = require("zengine.draw.bars")
local card = require("zengine.ui.card")
local chats = require("zengine.chats")
local documents = require("zengine.ui.documents")
local highlights = require("zengine.draw.highlights")
local jobs = require("zengine.jobs")
local layout = require("zengine.ui.layout")
local marks = require("zengine.ui.marks")
local notify = require("zengine.notify")
local prompt = require("zengine.ui.prompt")
local rail = require("zengine.ui.rail")
local review = require("zengine.ui.review")
local scratch = require("zengine.ui.scratch")
local transcript = require("zengine.ui.transcript")

local M = {}

local FRAME_MS = 30

local is_scheduled = false
local must_follow = false
--- What the user's status line was last redrawn for.
local component = ""
local group = vim.api.nvim_create_augroup("zengine.panel", {})

--- No window can open or close while the command-line window is open.
---@param run fun()
local function outside_command_window(run)
  if vim.fn.getcmdwintype() == "" then
    run()
  else
    local options = { group = group, once = true, callback = vim.schedule_wrap(run) }
    vim.api.nvim_create_autocmd("CmdwinLeave", options)
  end
end

local function render()
  is_scheduled = false
  if bars.component() ~= component then
    component = bars.component()
    vim.cmd("redrawstatus!")
  end
  if not layout.is_open() then
    return
  end
  local chat, width = chats.current, layout.width()
  local window = layout.window("transcript") --[[@as integer]]
  local is_following = must_follow or transcript.is_following(window)
  must_follow = false
  scratch.set_options(window, { winbar = bars.header(chat, width) })
  local settings = bars.settings(chat and chat.status, width)
  scratch.set_options(layout.window("prompt") --[[@as integer]], { winbar = settings })
  transcript.render(chat, width)
  rail.render(chat, width)
  card.render(chat, not prompt.draft:is_empty())
  prompt.render()
  if is_following then
    transcript.scroll_to_end(window)
  end
  transcript.paint_visible()
end

--- However many events arrive, the panel is drawn at most once a frame.
local function render_soon()
  if not is_scheduled then
    is_scheduled = true
    vim.defer_fn(function()
      outside_command_window(render)
    end, FRAME_MS)
  end
end

--- Tells of what the user cannot see.
---@param chat zengine.Chat
---@param event zengine.Event
local function announce(chat, event)
  local is_current = chat == chats.current
  if is_current and layout.is_visible() then
    return
  end
  if event.type == "cardOpened" and event.card.waiting then
    notify.info(
      ("waiting in :ZEngine %s · %s"):format(is_current and "card" or "inbox", event.card.title)
    )
  elseif event.type == "planPaused" and not is_current then
    notify.info("paused · " .. chat.status.title)
  elseif event.type == "turnFinished" then
    notify.info(("%s · %s"):format(event.outcome, chat.status.title))
  end
end

chats.subscribe(function(chat, event)
  if event then
    announce(chat, event)
  else
    prompt.draft:follow(chat)
  end
  must_follow = must_follow or not event or (event.type == "turnStarted" and chat == chats.current)
  outside_command_window(function()
    review.follow(chat)
    documents.follow(chat, event, chat == chats.current)
  end)
  render_soon()
end)

vim.api.nvim_create_autocmd("WinScrolled", { group = group, callback = transcript.paint_visible })
vim.api.nvim_create_autocmd({ "WinResized", "WinEnter" }, {
  group = group,
  callback = function()
    if layout.is_open() then
      render_soon()
    end
  end,
})
highlights.define()
jobs.watch(render_soon)
marks.watch()

--- Shows the panel in this tab page. The cursor stays where it is.
function M.open()
  if not layout.is_visible() then
    layout.open(transcript.buffer(), prompt.buffer())
    transcript.prepare(layout.window("transcript") --[[@as integer]])
  end
  render()
end

--- Shows the panel, with a chat in it, and puts the cursor in the prompt.
function M.write()
  chats.with_current(function() end, function(failure)
    notify.warn(failure)
    render_soon()
  end)
  M.open()
  prompt.enter()
end

function M.toggle()
  if layout.is_visible() then
    layout.close()
  else
    M.write()
  end
end

--- Sends a message with the draft's attachments, and leaves the draft's text alone.
---@param method "zengine/chat/submit"|"zengine/chat/interrupt"
---@param message zengine.Message
function M.send(method, message)
  if not vim.startswith(message.text, "/") then
    vim.list_extend(message.attachments, prompt.draft.attachments)
    prompt.draft.attachments = {}
  end
  prompt.draft:send(method, message)
  M.open()
end

---@param message zengine.Compose
function M.compose(message)
  -- A code action leaves Visual mode on, and the selection would follow the cursor to the prompt.
  if vim.fn.mode():match("^[vV\22]") then
    vim.cmd("normal! \27")
  end
  local parts = { text = message.text, attachments = message.attachments or {} }
  if message.send then
    prompt.draft:send("zengine/chat/submit", parts)
    M.open()
  elseif
    message.text == "" and vim.deep_equal(parts.attachments, prompt.draft.sent_attachments)
  then
    -- A command had no use for them. The user has gone on, so the cursor stays.
    prompt.draft:put(parts)
  else
    prompt.draft:put(parts)
    M.write()
  end
end

return M
