--- The review of what a turn or a chat changed, as a buffer in the window of the code, or in a tab
--- page of its own where that is narrow. It follows the files as they change.

local bars = require("zengine.draw.bars")
local chats = require("zengine.chats")
local comments = require("zengine.comments")
local draw = require("zengine.draw.changes")
local keys = require("zengine.ui.keys")
local layout = require("zengine.ui.layout")
local notify = require("zengine.notify")
local paint = require("zengine.draw.paint")
local scratch = require("zengine.ui.scratch")
local server = require("zengine.server")
local text = require("zengine.text")

local M = {}

local REFRESH_MS = 200
local MIN_COLUMNS = 72
local EVENTS_OF_CHANGE = { "changesOutdated", "turnFinished", "itemRemoved" }

---@class (exact) zengine.OpenChanges
---@field params zengine.ReviewParams
---@field review zengine.ChangeReview
---@field page? zengine.ChangesPage
---@field queue fun()[] The request under way, then those that wait for it.
---@field covered integer The buffer whose place it took.
---@field origin? integer The tab page to go back to, if it has one of its own.

---@type zengine.OpenChanges?
M.current = nil

local timer = assert(vim.uv.new_timer())

local function paint_visible()
  if M.current and M.current.page then
    paint.decorate_visible(M.buffer(), M.current.page.canvas)
  end
end

local function refresh_soon()
  timer:start(REFRESH_MS, 0, vim.schedule_wrap(M.refresh))
end

M.buffer = scratch.lazy_buffer("changes", function(buffer)
  keys.bind(buffer, require("zengine.ui.changes_keys"))
  vim.api.nvim_create_autocmd({ "BufEnter", "FocusGained" }, {
    buffer = buffer,
    callback = refresh_soon,
  })
  vim.api.nvim_create_autocmd("CursorMoved", { buffer = buffer, callback = paint_visible })
end)

--- The line of a new page that is where this line of the old one was.
---@param old zengine.Place[]
---@param new zengine.Place[]
---@param line integer
---@return integer
local function same_place(old, new, line)
  ---@param place? zengine.Place
  local function name(place)
    return place and (place.hunk and place.hunk.id or place.file and place.file.uri)
  end
  local wanted, start = name(old[line]), line
  while wanted and name(old[start - 1]) == wanted do
    start = start - 1
  end
  for index, place in ipairs(wanted and new or {}) do
    if name(place) == wanted then
      return math.min(index + line - start, #new)
    end
  end
  return math.min(start, #new)
end

---@param count integer Of comments.
---@return string
local function bar(count)
  return bars.format(keys.hints({
    { "changes_keep", "keep" },
    { "changes_revert", "revert" },
    { "changes_comment", "comment" },
    count > 0 and { "changes_send", "send " .. text.count(count, "comment") }
      or { "hunk_next", "next" },
    { "help", "keys" },
  }))
end

function M.redraw()
  local current = M.current
  if not current then
    return
  end
  local buffer, unsent = M.buffer(), comments.of(current.params.chatId)
  local old, page = current.page, draw.draw(current.review, unsent)
  local views = {}
  for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
    views[window] = vim.api.nvim_win_call(window, vim.fn.winsaveview)
  end
  current.page = page
  paint.replace(buffer, 0, vim.api.nvim_buf_get_lines(buffer, 0, -1, true), page.canvas.lines)
  for window, view in pairs(views) do
    local line = old and same_place(old.places, page.places, view.lnum) or 1
    view.topline, view.lnum = math.max(view.topline + line - view.lnum, 1), line
    vim.api.nvim_win_call(window, function()
      vim.fn.winrestview(view)
    end)
    scratch.set_options(window, { winbar = bar(#unsent) })
  end
  paint_visible()
end

---@param current zengine.OpenChanges
---@param review zengine.ChangeReview
local function adopt(current, review)
  if current == M.current and not vim.deep_equal(review, current.review) then
    current.review = review
    comments.follow(current.params.chatId, review)
    M.redraw()
  end
end

--- Comments that are not sent stay with their chat.
function M.close()
  local closing = M.current
  M.current = nil
  if not closing then
    return
  end
  local was_current = vim.api.nvim_get_current_buf() == M.buffer()
  if closing.origin and vim.api.nvim_tabpage_is_valid(closing.origin) then
    vim.api.nvim_buf_delete(M.buffer(), { force = true })
    if was_current then
      vim.api.nvim_set_current_tabpage(closing.origin)
    end
    return
  end
  for _, window in ipairs(vim.fn.win_findbuf(M.buffer())) do
    local is_there = vim.api.nvim_buf_is_loaded(closing.covered)
    local buffer = is_there and closing.covered or vim.api.nvim_create_buf(true, false)
    vim.api.nvim_win_set_buf(window, buffer)
  end
  vim.api.nvim_buf_delete(M.buffer(), { force = true })
end

--- One request at a time, since the answer to a later one could be the older review.
---@param current zengine.OpenChanges
---@param method "zengine/review/get"|"zengine/review/decide"
---@param params table
---@param on_done fun(failure?: string)
local function update(current, method, params, on_done)
  ---@param failure? string
  local function finish(failure)
    table.remove(current.queue, 1)
    if current.queue[1] then
      current.queue[1]()
    end
    on_done(failure)
  end
  table.insert(current.queue, function()
    server.request(method, vim.tbl_extend("error", current.params, params), function(review)
      adopt(current, review)
      finish()
    end, finish)
  end)
  if #current.queue == 1 then
    current.queue[1]()
  end
end

---@param on_done? fun()
function M.refresh(on_done)
  local current = M.current
  if not current or not server.client() or vim.fn.win_findbuf(M.buffer())[1] == nil then
    return
  end
  update(current, "zengine/review/get", {}, function(failure)
    if failure and current == M.current then
      -- A turn that was rewound has no review any more.
      M.close()
      notify.info("The review has closed. " .. failure)
    elseif on_done and not failure then
      on_done()
    end
  end)
end

---@param action "keep"|"revert"
---@param id string Of a hunk, a file or the review.
function M.decide(action, id)
  local decision = { action = action, ids = { id } }
  local current = assert(M.current, "No review is open.")
  update(current, "zengine/review/decide", decision, function(failure)
    if failure then
      notify.warn(failure)
      M.refresh()
    end
  end)
end

---@param params zengine.ReviewParams
---@param uri? string The file to start at.
function M.open(params, uri)
  server.request("zengine/review/get", params, function(review)
    M.close()
    local window = layout.code_window()
    local covered = vim.api.nvim_win_get_buf(window)
    M.current = { params = params, review = review, queue = {}, covered = covered }
    comments.follow(params.chatId, review)
    vim.cmd.stopinsert()
    if vim.api.nvim_win_get_width(window) < math.min(MIN_COLUMNS, vim.o.columns) then
      M.current.origin = vim.api.nvim_get_current_tabpage()
      vim.cmd("tab sbuffer " .. M.buffer())
      window = vim.api.nvim_get_current_win()
    else
      vim.api.nvim_set_current_win(window)
      vim.api.nvim_win_set_buf(window, M.buffer())
    end
    scratch.make_plain(window)
    scratch.set_options(window, { conceallevel = 0, linebreak = false, breakindentopt = "shift:7" })
    M.redraw()
    for line, place in ipairs(M.current.page.places) do
      if place.is_heading and not place.hunk and place.file.uri == uri then
        vim.api.nvim_win_set_cursor(window, { line, 0 })
      end
    end
  end)
end

chats.subscribe(function(chat, event)
  local is_reviewed = M.current and M.current.params.chatId == chat.id
  if not event and not is_reviewed then
    M.close()
  elseif event and is_reviewed and vim.list_contains(EVENTS_OF_CHANGE, event.type) then
    refresh_soon()
  end
end)

local group = vim.api.nvim_create_augroup("zengine.changes", {})
vim.api.nvim_create_autocmd("WinScrolled", { group = group, callback = paint_visible })
vim.api.nvim_create_autocmd("BufWritePost", { group = group, callback = refresh_soon })

return M
