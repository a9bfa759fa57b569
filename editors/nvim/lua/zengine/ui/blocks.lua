--- Keeps a buffer in step with a list of items. Only the items that changed are drawn again, and
--- only those in sight are highlighted, so a long chat costs no more than a short one.
--- Folds are manual, because Neovim does not update computed ones while the user is in Insert mode.

local items = require("zengine.draw.items")
local paint = require("zengine.draw.paint")

local MIN_GROUP = 4
local MARGIN_LINES = 40

---@class (exact) zengine.Block
---@field item zengine.Item
---@field is_live boolean
---@field has_gap boolean
---@field canvas zengine.Canvas
---@field row integer Its first line, counted from 0.
---@field is_painted boolean

---@class zengine.Blocks
---@field buffer integer
---@field list zengine.Block[]
---@field grouped integer The blocks up to here have been put into their groups.
---@field choose fun(item: zengine.Item, action: zengine.Action)
local Blocks = {}
Blocks.__index = Blocks

--- Takes over a buffer, and empties it.
---@param buffer integer
---@param choose fun(item: zengine.Item, action: zengine.Action)
---@return zengine.Blocks
function Blocks.new(buffer, choose)
  paint.replace(buffer, 0, vim.api.nvim_buf_get_lines(buffer, 0, -1, true), {})
  return setmetatable({ buffer = buffer, list = {}, grouped = 0, choose = choose }, Blocks)
end

--- The index of the block that holds a line.
---@param line integer Counted from 1.
---@return integer
function Blocks:index_at(line)
  local low, high = 1, #self.list
  while low < high do
    local middle = math.ceil((low + high) / 2)
    if self.list[middle].row < line then
      low = middle
    else
      high = middle - 1
    end
  end
  return low
end

--- Whether `sync` can follow: it handles items that change or are added, not those that go.
---@param list zengine.Item[]
---@return boolean
function Blocks:can_follow(list)
  for index, block in ipairs(self.list) do
    if not list[index] or list[index].id ~= block.item.id then
      return false
    end
  end
  return true
end

---@param block zengine.Block
---@return integer
local function last_line(block)
  return block.row + #block.canvas.lines
end

--- The folds for runs of tool calls that have ended.
---@return [integer, integer][]
function Blocks:new_groups()
  local folds, first = {}, self.grouped + 1
  for index = first, #self.list do
    local item = self.list[index].item
    if item.kind == "tool" and item.status == "running" then
      break
    elseif item.kind ~= "tool" or #item.actions > 0 then
      if index - first >= MIN_GROUP then
        local top = self.list[first]
        table.insert(folds, { top.row + (top.has_gap and 2 or 1), last_line(self.list[index - 1]) })
      end
      first, self.grouped = index + 1, index
    end
  end
  return folds
end

---@param old zengine.Block
---@param new zengine.Block
function Blocks:replace(old, new)
  if old.canvas.fold_from then
    -- A fold goes only when all of its lines do.
    paint.replace(self.buffer, new.row + #old.canvas.lines, {}, new.canvas.lines)
    paint.replace(self.buffer, new.row, old.canvas.lines, {})
  else
    paint.replace(self.buffer, new.row, old.canvas.lines, new.canvas.lines)
  end
end

---@param list zengine.Item[]
---@param is_running boolean
---@param width integer
function Blocks:sync(list, is_running, width)
  local row, appended, folds = 0, {}, {}
  local was_empty = #self.list == 0
  for index, item in ipairs(list) do
    local old = self.list[index]
    local is_live = is_running and index == #list and item.kind == "reasoning"
    if not old or old.item ~= item or old.is_live ~= is_live then
      local has_gap = not items.follows_closely(list[index - 1], item)
      local setting = { width = width, is_live = is_live, has_gap = has_gap, choose = self.choose }
      local canvas = items.draw(item, setting)
      self.list[index] = {
        item = item,
        is_live = is_live,
        has_gap = has_gap,
        canvas = canvas,
        row = row,
        is_painted = false,
      }
      if old then
        self:replace(old, self.list[index])
      else
        vim.list_extend(appended, canvas.lines)
      end
      if canvas.fold_from then
        table.insert(folds, { row + canvas.fold_from, row + #canvas.lines })
      end
    end
    self.list[index].row = row
    row = last_line(self.list[index])
  end
  -- An empty buffer still has one line.
  paint.replace(self.buffer, row - #appended, was_empty and { "" } or {}, appended)
  self:fold(vim.list_extend(folds, self:new_groups()))
end

---@param folds [integer, integer][]
function Blocks:fold(folds)
  for _, window in ipairs(#folds > 0 and vim.fn.win_findbuf(self.buffer) or {}) do
    vim.api.nvim_win_call(window, function()
      for _, fold in ipairs(vim.wo.foldmethod == "manual" and folds or {}) do
        vim.api.nvim_command(("%d,%dfold"):format(fold[1], fold[2]))
      end
    end)
  end
end

function Blocks:paint_visible()
  for _, window in ipairs(#self.list > 0 and vim.fn.win_findbuf(self.buffer) or {}) do
    local first = self:index_at(vim.fn.line("w0", window) - MARGIN_LINES)
    local last = self:index_at(vim.fn.line("w$", window) + MARGIN_LINES)
    for index = first, last do
      local block = self.list[index]
      if not block.is_painted then
        block.is_painted = true
        paint.decorate(self.buffer, block.row, block.canvas)
      end
    end
  end
end

--- What a closed fold shows.
---@param first_line integer
---@param end_line integer
---@return zengine.Chunk[]
function Blocks:fold_label(first_line, end_line)
  local first, last = self:index_at(first_line), self:index_at(end_line)
  local calls = {}
  for index = first, last do
    local item = self.list[index].item
    table.insert(calls, item.kind == "tool" and item or nil)
  end
  local label = #calls > 1 and items.group_label(calls, self.list[first].canvas.width)
    or self.list[first].canvas.fold_label
    or { { vim.fn.getline(first_line) } }
  return vim.list_extend(vim.list_slice(label), { { " ▸", "ZEngineMuted" } })
end

return Blocks
