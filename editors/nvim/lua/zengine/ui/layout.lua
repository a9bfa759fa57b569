--- The panel's windows: a column at the side that holds the transcript, the rail, the card and the
--- prompt, from the top down. The rail and the card are there only while they have something to show.

local config = require("zengine.config")
local scratch = require("zengine.ui.scratch")

---@alias zengine.Part "transcript"|"rail"|"card"|"prompt"

local M = {}

local MIN_TRANSCRIPT_ROWS = 3
local MAX_PROMPT_ROWS = 8
local MIN_RAIL_ROWS = 2
local MIN_LINES_FOR_BOTH = 32

---@type table<zengine.Part, integer>
local windows = {}
local group = vim.api.nvim_create_augroup("zengine.layout", {})

---@param part zengine.Part
---@return integer?
function M.window(part)
  local window = windows[part]
  return window and vim.api.nvim_win_is_valid(window) and window or nil
end

--- The part of the panel that a window shows, if any.
---@param window integer
---@return zengine.Part?
function M.part_of(window)
  for part, candidate in pairs(windows) do
    if candidate == window then
      return part
    end
  end
  return nil
end

---@return boolean
function M.is_open()
  return M.window("transcript") ~= nil and M.window("prompt") ~= nil
end

--- Open in the current tab page.
---@return boolean
function M.is_visible()
  return M.is_open()
    and vim.api.nvim_win_get_tabpage(windows.transcript) == vim.api.nvim_get_current_tabpage()
end

---@return integer
function M.width()
  return vim.api.nvim_win_get_width(windows.transcript)
end

---@return integer
local function wanted_width()
  local width, columns = config.values.width, vim.o.columns
  if not width then
    return math.min(math.max(math.floor(columns * 0.38), 44), 84, math.floor(columns * 0.6))
  end
  return math.floor(width < 1 and columns * width or width)
end

--- The windows of a tab page that are neither floating nor the panel's.
---@param tabpage integer
---@return integer[]
local function other_windows(tabpage)
  return vim.tbl_filter(function(window)
    return not M.part_of(window) and vim.api.nvim_win_get_config(window).relative == ""
  end, vim.api.nvim_tabpage_list_wins(tabpage))
end

--- The window in which to show a file: the one last used for that, or a new one.
---@return integer
function M.code_window()
  local candidates = { vim.api.nvim_get_current_win(), vim.fn.win_getid(vim.fn.winnr("#")) }
  local others = other_windows(0)
  for _, window in ipairs(vim.list_extend(candidates, others)) do
    local buffer = vim.list_contains(others, window) and vim.api.nvim_win_get_buf(window)
    local is_code = buffer
      and (vim.bo[buffer].buftype == "" or vim.bo[buffer].filetype == "zengine-changes")
    if is_code and not vim.wo[window].winfixbuf then
      return window
    end
  end
  local side = config.values.position == "left" and "right" or "left"
  return vim.api.nvim_open_win(
    vim.api.nvim_create_buf(true, false),
    false,
    { win = -1, split = side }
  )
end

---@param part zengine.Part
function M.hide(part)
  local window = M.window(part)
  windows[part] = nil
  if window then
    vim.api.nvim_win_close(window, true)
  end
end

function M.close()
  local _, any = next(windows)
  vim.api.nvim_clear_autocmds({ group = group })
  local is_alone = any and #vim.api.nvim_list_tabpages() == 1 and #other_windows(0) == 0
  if is_alone then
    M.code_window()
  end
  for _, part in ipairs({ "card", "rail", "prompt", "transcript" }) do
    M.hide(part)
  end
end

---@param part zengine.Part
---@param buffer integer
---@param placement vim.api.keyset.win_config
local function add(part, buffer, placement)
  local window = vim.api.nvim_open_win(buffer, false, placement)
  local bar = part == "transcript" and "ZEngineHeader" or "Normal"
  windows[part] = window
  scratch.make_plain(window)
  scratch.set_options(window, {
    fillchars = "eob: ,fold: ,stl:─,stlnc:─,lastline: ",
    statusline = "%#WinSeparator#%=",
    winfixbuf = true,
    winfixheight = part ~= "transcript",
    winfixwidth = true,
    winhighlight = ("WinBar:%s,WinBarNC:%s,"):format(bar, bar)
      .. "Folded:Normal,StatusLine:Normal,StatusLineNC:Normal",
  })
end

---@param transcript integer
---@param prompt integer
function M.open(transcript, prompt)
  M.close()
  add(
    "transcript",
    transcript,
    { win = -1, split = config.values.position, width = wanted_width() }
  )
  add("prompt", prompt, { win = windows.transcript, split = "below", height = 2 })
  vim.api.nvim_create_autocmd("WinClosed", {
    group = group,
    callback = function(event)
      local part = M.part_of(tonumber(event.match) --[[@as integer]])
      vim.schedule(function()
        if part and windows[part] and not M.window(part) then
          M.close()
        elseif M.is_visible() and #other_windows(0) == 0 then
          -- `:bdelete` closes the last window of code, since the panel's are still there.
          vim.api.nvim_set_current_win(M.code_window())
          vim.api.nvim_win_set_width(windows.transcript, wanted_width())
        end
      end)
    end,
  })
  -- `:q` in the last window of code quits Neovim, as it would with no panel.
  vim.api.nvim_create_autocmd("QuitPre", {
    group = group,
    callback = function()
      if
        M.is_visible() and vim.deep_equal(other_windows(0), { vim.api.nvim_get_current_win() })
      then
        M.close()
      end
    end,
  })
  vim.api.nvim_create_autocmd("VimResized", {
    group = group,
    callback = function()
      if M.is_open() then
        vim.api.nvim_win_set_width(windows.transcript, wanted_width())
      end
    end,
  })
end

--- On a screen with no room for another window, the part stays hidden.
---@param part "rail"|"card"
---@param buffer integer
function M.show(part, buffer)
  if not M.window(part) then
    local above = part == "card" and M.window("rail") or windows.transcript
    if above ~= windows.transcript then
      vim.api.nvim_win_set_height(above, vim.api.nvim_win_get_height(above) + 2)
    end
    pcall(add, part, buffer, { win = above, split = "below", height = 1 })
  end
end

--- The rows that a part's text takes, with its window bar.
---@param part zengine.Part
---@return integer
local function needed_rows(part)
  local window = M.window(part)
  if not window then
    return 0
  end
  return vim.api.nvim_win_text_height(window, {}).all + (vim.wo[window].winbar == "" and 0 or 1)
end

---@return integer
local function total_rows()
  local total = 0
  for part in pairs(windows) do
    total = total + (M.window(part) and vim.api.nvim_win_get_height(windows[part]) or 0)
  end
  return total
end

---@return integer
local function prompt_rows()
  return math.min(needed_rows("prompt"), MAX_PROMPT_ROWS, math.floor(total_rows() / 2))
end

--- The most rows that a card can get. It comes before the rail: it must be read to be answered.
---@return integer
function M.card_rows()
  local kept = prompt_rows() + MIN_TRANSCRIPT_ROWS + math.min(needed_rows("rail"), MIN_RAIL_ROWS)
  return math.min(total_rows() - kept, math.floor(total_rows() * 0.75))
end

--- On a short screen the rail makes way for a card, unless the user is in it.
---@return boolean
function M.has_room_for_both()
  return vim.o.lines >= MIN_LINES_FOR_BOTH or M.window("rail") == vim.api.nvim_get_current_win()
end

--- From the top down, each window trades rows with those below it. 'winfixheight', which keeps
--- other commands from resizing them, would make the outcome depend on the sizes they had.
---@param rows table<zengine.Part, integer>
local function resize(rows)
  local parts = vim.tbl_filter(M.window, { "transcript", "rail", "card", "prompt" })
  local is_right = vim.iter(parts):all(function(part)
    return vim.api.nvim_win_get_height(windows[part]) == rows[part]
  end)
  if is_right then
    return
  end
  for _, part in ipairs(parts) do
    scratch.set_options(windows[part], { winfixheight = false })
  end
  for index = 1, #parts - 1 do
    vim.api.nvim_win_set_height(windows[parts[index]], math.max(rows[parts[index]], 1))
  end
  for index = 2, #parts do
    scratch.set_options(windows[parts[index]], { winfixheight = true })
  end
end

--- Shares out the height. The transcript gets what the others leave.
function M.arrange()
  local rows = { prompt = prompt_rows(), card = math.min(needed_rows("card"), M.card_rows()) }
  local free = total_rows() - rows.prompt - rows.card
  rows.rail = math.min(needed_rows("rail"), math.max(math.floor(free * 0.45), MIN_RAIL_ROWS))
  rows.transcript = free - rows.rail
  resize(rows)
  -- A window that has grown stays scrolled, with text hidden above and empty rows below.
  for _, part in ipairs({ "rail", "card", "prompt" }) do
    local window = M.window(part)
    if window and needed_rows(part) <= rows[part] then
      vim.api.nvim_win_call(window, function()
        vim.fn.winrestview({ topline = 1, skipcol = 0 })
      end)
    end
  end
end

return M
