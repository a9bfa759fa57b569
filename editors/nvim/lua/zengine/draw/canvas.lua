--- Lines with their highlights, folds and meanings, built apart from any buffer.

local text = require("zengine.text")

---@alias zengine.Chunk [string, string?] Text and its highlight group.

---@class (exact) zengine.Button
---@field label string
---@field from integer Its first byte in the line, counted from 0.
---@field to integer Not included.
---@field press fun()

--- What a line stands for.
---@class (exact) zengine.Target
---@field link? zengine.FileLink
---@field activate? fun() What <CR> does.
---@field buttons? zengine.Button[]
---@field tooltip? string
---@field step? zengine.Step
---@field queued? zengine.QueuedMessage
---@field job? zengine.RunningJob
---@field option? integer The number of an option of a question.

---@class (exact) zengine.Mark
---@field row integer Counted from 0.
---@field column integer
---@field options vim.api.keyset.set_extmark Its `end_row` counts from the mark's own row.

--- Lines whose syntax is highlighted only once they are seen.
---@class (exact) zengine.Region
---@field row integer Counted from 0.
---@field indent integer
---@field lines string[]
---@field language string

---@class zengine.Canvas
---@field width integer
---@field lines string[]
---@field marks zengine.Mark[]
---@field regions zengine.Region[]
---@field targets table<integer, zengine.Target> By line, counted from 1.
---@field fold_from? integer The line from which the rest is folded.
---@field fold_label? zengine.Chunk[]
local Canvas = {}
Canvas.__index = Canvas

---@param width integer
---@return zengine.Canvas
function Canvas.new(width)
  return setmetatable({ width = width, lines = {}, marks = {}, regions = {}, targets = {} }, Canvas)
end

--- Decorates the last line.
---@param options vim.api.keyset.set_extmark
---@param column? integer
function Canvas:mark(options, column)
  table.insert(self.marks, { row = #self.lines - 1, column = column or 0, options = options })
end

---@param chunks zengine.Chunk[] Their text must be printable, and on one line.
---@param target? zengine.Target
function Canvas:raw_line(chunks, target)
  local line = ""
  table.insert(self.lines, line)
  for _, chunk in ipairs(chunks) do
    if chunk[2] and chunk[1] ~= "" then
      self:mark({ end_col = #line + #chunk[1], hl_group = chunk[2] }, #line)
    end
    line = line .. chunk[1]
  end
  self.lines[#self.lines] = line
  self.targets[#self.lines] = target
end

---@param chunks zengine.Chunk[]
---@param target? zengine.Target
function Canvas:line(chunks, target)
  self:raw_line(
    vim.tbl_map(function(chunk)
      return { text.one_line(chunk[1]), chunk[2] }
    end, chunks),
    target
  )
end

--- An empty line, unless there is one already or nothing comes before it.
function Canvas:gap()
  if #self.lines > 0 and self.lines[#self.lines] ~= "" then
    self:raw_line({})
  end
end

--- Plain text of any number of lines. Later lines are indented as far as the lead reaches.
---@param body string
---@param group? string
---@param lead? zengine.Chunk
function Canvas:paragraph(body, group, lead)
  lead = lead or { "" }
  local lines, indent = text.lines(body), (" "):rep(text.width(lead[1]))
  self:raw_line({ lead, { lines[1] } })
  local last = #lines == 1 and lead[1] .. lines[1] or indent .. lines[#lines]
  self:mark({ hl_group = group, end_row = #lines - 1, end_col = #last }, #lead[1])
  for index = 2, #lines do
    table.insert(self.lines, indent .. lines[index])
  end
end

--- Sentences of the server, whose code spans are highlighted.
---@param body string
---@param group? string
---@param lead? zengine.Chunk
function Canvas:prose(body, group, lead)
  lead = lead or { "" }
  for index, line in ipairs(text.lines(body)) do
    local chunks = { index == 1 and lead or { (" "):rep(text.width(lead[1])) } }
    for _, piece in ipairs(text.pieces(line)) do
      table.insert(chunks, { piece.text, piece.is_code and "ZEngineCode" or group })
    end
    self:raw_line(chunks)
  end
end

---@param body string
---@param language string
---@param indent? integer
function Canvas:source(body, language, indent)
  local lines, margin = text.lines(body), (" "):rep(indent or 0)
  local region = { row = #self.lines, indent = #margin, lines = lines, language = language }
  table.insert(self.regions, region)
  for _, line in ipairs(lines) do
    table.insert(self.lines, margin .. line)
  end
end

--- Lays out entries side by side, as many to a row as fit.
---@param entries zengine.Chunk[][]
---@param separator string
---@return zengine.Chunk[][] rows
function Canvas:flow(entries, separator)
  local rows, used = {}, 0
  for _, entry in ipairs(entries) do
    local width = 0
    for _, chunk in ipairs(entry) do
      width = width + text.width(text.one_line(chunk[1]))
    end
    if #rows == 0 or used + #separator + width >= self.width then
      table.insert(rows, {})
      used = width
    else
      table.insert(rows[#rows], { separator })
      used = used + #separator + width
    end
    vim.list_extend(rows[#rows], entry)
  end
  return rows
end

--- The screen rows that a line takes when it wraps at a space.
---@param line string
---@param width integer
---@return integer
local function rows_of(line, width)
  if text.width(line) <= width then
    return 1
  end
  local indent = math.min(#line:match("^ *"), math.floor(width / 2))
  local rows, used = 1, 0
  for word in line:gmatch("%S*%s*") do
    if used > indent and used + text.width(word) > width then
      rows, used = rows + 1, indent
    end
    used = used + text.width(word)
    while used > width do
      rows, used = rows + 1, used - width + indent
    end
  end
  return rows
end

--- The screen rows that the lines take when they wrap.
---@return integer
function Canvas:height()
  local rows = 0
  for _, line in ipairs(self.lines) do
    rows = rows + rows_of(line, self.width)
  end
  return rows
end

return Canvas
