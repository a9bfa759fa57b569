--- A proposed edit in diff mode, in a tab page of its own, to accept or reject hunk by hunk.
--- The server works out both sides, so what is on the right is exactly what it will write.

local actions = require("zengine.ui.actions")
local bars = require("zengine.draw.bars")
local keys = require("zengine.ui.keys")
local paint = require("zengine.draw.paint")
local scratch = require("zengine.ui.scratch")
local server = require("zengine.server")
local text = require("zengine.text")

local M = {}

local SIDE_BY_SIDE_COLUMNS = 120
local namespace = vim.api.nvim_create_namespace("zengine.review")

---@class (exact) zengine.Review
---@field chat_id string
---@field card zengine.Card
---@field diff zengine.CardDiff
---@field accepted table<integer, boolean> By the index of the hunk. It is ahead of `diff`.
---@field asked? zengine.CardDiffParams The latest request, as answers can come in any order.
---@field before integer The buffer of the left side.
---@field after integer
---@field origin integer The tab page to go back to.

---@type zengine.Review?
local review

function M.close()
  local closing = review
  review = nil
  if not closing then
    return
  end
  local was_current =
    vim.list_contains({ closing.before, closing.after }, vim.api.nvim_get_current_buf())
  for _, buffer in ipairs({ closing.before, closing.after }) do
    pcall(vim.api.nvim_buf_delete, buffer, { force = true })
  end
  if was_current and vim.api.nvim_tabpage_is_valid(closing.origin) then
    vim.api.nvim_set_current_tabpage(closing.origin)
  end
end

---@param current zengine.Review
---@return integer[]
local function accepted_hunks(current)
  local indexes = {}
  for _, hunk in ipairs(current.diff.hunks) do
    table.insert(indexes, current.accepted[hunk.index] and hunk.index or nil)
  end
  return indexes
end

--- The line at which a hunk starts in one of the two buffers.
---@param current zengine.Review
---@param hunk zengine.Hunk
---@param buffer integer
---@return integer
local function first_line(current, hunk, buffer)
  local start = buffer == current.before and hunk.beforeStart or hunk.afterStart
  return math.min(start + 1, vim.api.nvim_buf_line_count(buffer))
end

--- Unlike `text.lines`, a change to the last line's ending can be seen.
---@param content string
---@return string[]
local function lines_of(content)
  local lines = text.lines(content)
  table.insert(lines, content:match("[^\n]$") and "\\ No newline at end of file" or nil)
  return lines
end

---@param current zengine.Review
local function draw(current)
  local diff, after = current.diff, current.after
  for buffer, content in pairs({ [current.before] = diff.before, [after] = diff.after }) do
    paint.replace(buffer, 0, vim.api.nvim_buf_get_lines(buffer, 0, -1, true), lines_of(content))
  end
  vim.api.nvim_buf_clear_namespace(after, namespace, 0, -1)
  for number, hunk in ipairs(diff.hunks) do
    local group = hunk.accepted and "ZEngineGood" or "ZEngineError"
    local label = (" %d/%d %s"):format(
      number,
      #diff.hunks,
      hunk.accepted and "accepted" or "rejected"
    )
    vim.api.nvim_buf_set_extmark(after, namespace, first_line(current, hunk, after) - 1, 0, {
      sign_text = hunk.accepted and "✓" or "✗",
      sign_hl_group = group,
      virt_text = { { label, group } },
    })
  end
  local tally = ("%d of %s  "):format(#accepted_hunks(current), text.count(#diff.hunks, "hunk"))
  local hints = keys.hints({
    { "hunk_accept", "accept" },
    { "hunk_reject", "reject" },
    { "hunk_next", "next" },
    { "review_apply", "apply" },
    { "review_close", "back" },
  })
  local titles = {
    [current.before] = { { "Now  ", "ZEngineTitle" }, { diff.path, "ZEnginePath" } },
    [after] = { { "Proposed  ", "ZEngineTitle" }, { tally }, unpack(hints) },
  }
  for buffer, title in pairs(titles) do
    for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
      scratch.set_options(window, { winbar = bars.format(title) })
    end
  end
  vim.api.nvim_buf_call(after, vim.cmd.diffupdate)
end

--- The place in the list of the hunk that is nearest to the cursor.
---@param current zengine.Review
---@return integer
local function nearest(current)
  local buffer, line = vim.api.nvim_get_current_buf(), vim.fn.line(".")
  local best, best_distance = 1, math.huge
  for place, hunk in ipairs(current.diff.hunks) do
    local first = first_line(current, hunk, buffer)
    local count = buffer == current.before and hunk.beforeCount or hunk.afterCount
    local distance = math.max(first - line, line - (first + math.max(count - 1, 0)), 0)
    if distance < best_distance then
      best, best_distance = place, distance
    end
  end
  return best
end

---@param current zengine.Review
---@param place integer
local function go_to(current, place)
  local hunk = current.diff.hunks[place]
  local buffer = vim.api.nvim_get_current_buf()
  if hunk and (buffer == current.before or buffer == current.after) then
    vim.api.nvim_win_set_cursor(0, { first_line(current, hunk, buffer), 0 })
    vim.cmd("normal! zv")
  end
end

--- Moves on at once, so that keys pressed before the server answers land on the right hunks.
---@param current zengine.Review
---@param accepted boolean
local function decide(current, accepted)
  local place = nearest(current)
  local hunk = current.diff.hunks[place]
  if not hunk then
    return
  end
  current.accepted[hunk.index] = accepted
  go_to(current, place + 1)
  local params =
    { chatId = current.chat_id, cardId = current.card.id, hunks = accepted_hunks(current) }
  current.asked = params
  server.request("zengine/card/diff", params, function(diff)
    if review == current and current.asked == params then
      local held = nearest(current)
      current.diff = diff
      draw(current)
      go_to(current, held)
    end
  end)
end

--- With every hunk rejected, the card is declined.
---@param current zengine.Review
local function apply(current)
  local hunks, choices = accepted_hunks(current), current.card.actions
  local is_whole = #hunks == #current.diff.hunks
  local action = (is_whole or #hunks > 0) and choices[1] or choices[#choices]
  actions.resolve({
    chatId = current.chat_id,
    cardId = current.card.id,
    action = action.id,
    hunks = not is_whole and #hunks > 0 and hunks or nil,
  })
end

---@param current zengine.Review
---@return zengine.Binding[]
local function bindings(current)
  local binding = keys.binding
  ---@param step 1|-1
  local function move(step)
    go_to(current, nearest(current) + step)
  end
  return {
    binding("hunk_accept", "a", "Accept the hunk, and go to the next", decide, current, true),
    binding("hunk_reject", "r", "Reject the hunk, and go to the next", decide, current, false),
    binding("hunk_next", "]c", "The next hunk", move, 1),
    binding("hunk_previous", "[c", "The previous hunk", move, -1),
    binding("review_apply", "<CR>", "Apply the accepted hunks", apply, current),
    binding("review_close", "q", "Go back to the card", M.close),
  }
end

---@param chat zengine.Chat
---@param card zengine.Card
---@param diff zengine.CardDiff
local function show(chat, card, diff)
  M.close()
  local name = text.one_line(vim.fs.basename(diff.path))
  local current = {
    chat_id = chat.id,
    card = card,
    diff = diff,
    accepted = {},
    before = scratch.buffer("now/" .. name),
    after = scratch.buffer("proposed/" .. name),
    origin = vim.api.nvim_get_current_tabpage(),
  }
  review = current
  for _, hunk in ipairs(diff.hunks) do
    current.accepted[hunk.index] = hunk.accepted
  end
  vim.cmd("tab sbuffer " .. current.before)
  local side = vim.o.columns >= SIDE_BY_SIDE_COLUMNS and "right" or "below"
  vim.api.nvim_open_win(current.after, true, { split = side })
  for _, buffer in ipairs({ current.before, current.after }) do
    vim.bo[buffer].filetype = vim.filetype.match({ filename = diff.path }) or ""
    keys.bind(buffer, bindings(current))
    local window = vim.fn.bufwinid(buffer)
    vim.api.nvim_win_call(window, vim.cmd.diffthis)
    -- A rejected hunk is no longer a difference, so a fold would hide it.
    scratch.set_options(
      window,
      { foldenable = false, foldcolumn = "0", number = true, signcolumn = "yes", conceallevel = 0 }
    )
    vim.api.nvim_create_autocmd("BufHidden", {
      buffer = buffer,
      callback = vim.schedule_wrap(function()
        if review == current then
          M.close()
        end
      end),
    })
  end
  draw(current)
  go_to(current, 1)
end

---@param chat zengine.Chat
---@param card zengine.Card
function M.open(chat, card)
  server.request("zengine/card/diff", { chatId = chat.id, cardId = card.id }, function(diff)
    show(chat, card, diff)
  end)
end

--- The review goes with its card, and also if the card is replaced: its hunks would be others.
---@param chat zengine.Chat
function M.follow(chat)
  local current = review
  local is_stale = current
    and current.chat_id == chat.id
    and not vim.iter(chat.cards):any(function(card)
      return vim.deep_equal(card, current.card)
    end)
  if is_stale then
    M.close()
  end
end

return M
