--- A page in a floating window, such as the Context view or a list of keys.

local highlights = require("zengine.draw.highlights")
local paint = require("zengine.draw.paint")
local scratch = require("zengine.ui.scratch")

local M = {}

---@param title string
---@param draw fun(width: integer): zengine.Canvas
---@return fun(): boolean redraw It returns whether the window is still open.
function M.open(title, draw)
  highlights.define()
  local buffer = scratch.buffer()
  vim.bo[buffer].bufhidden = "wipe"
  local canvas
  ---@return vim.api.keyset.win_config
  local function fill()
    local width = math.max(math.min(vim.o.columns - 6, 76), 10)
    canvas = draw(width)
    paint.fill(buffer, canvas)
    local height = math.max(math.min(canvas:height(), vim.o.lines - 5), 1)
    return {
      relative = "editor",
      row = math.floor((vim.o.lines - height - 3) / 2),
      col = math.floor((vim.o.columns - width - 2) / 2),
      width = width,
      height = height,
    }
  end
  local frame = {
    border = vim.o.winborder == "" and "rounded" or nil,
    title = (" %s "):format(title),
    title_pos = "center",
  }
  local window = vim.api.nvim_open_win(buffer, true, vim.tbl_extend("error", fill(), frame))
  scratch.make_plain(window)
  local function close()
    pcall(vim.api.nvim_win_close, window, true)
  end
  vim.keymap.set("n", "q", close, { buffer = buffer, nowait = true })
  vim.keymap.set("n", "<Esc>", close, { buffer = buffer })
  vim.keymap.set("n", "<CR>", function()
    local target = canvas.targets[vim.fn.line(".")]
    if target and target.buttons then
      require("zengine.ui.actions").press(target.buttons)
    elseif target and target.activate then
      target.activate()
    end
  end, { buffer = buffer })
  vim.bo[buffer].filetype = "zengine-view"
  return function()
    if vim.api.nvim_win_is_valid(window) then
      local view = vim.api.nvim_win_call(window, vim.fn.winsaveview)
      vim.api.nvim_win_set_config(window, fill())
      vim.api.nvim_win_call(window, function()
        vim.fn.winrestview(view)
      end)
    end
    return vim.api.nvim_win_is_valid(window)
  end
end

return M
