--- Makes text from a model or a tool fit to draw. It stays text wherever it goes.

local M = {}

---@param character string
---@return string
local function control_picture(character)
  local byte = character:byte()
  return vim.fn.nr2char(byte == 127 and 0x2421 or 0x2400 + byte)
end

--- Shows control characters as symbols, so that nothing is hidden and nothing acts.
---@param text string
---@return string
function M.printable(text)
  return (text:gsub("\r\n", "\n"):gsub("[%z\1-\8\11-\31\127]", control_picture))
end

---@param text string
---@return string[]
function M.lines(text)
  local lines, printable = {}, M.printable(text)
  for line in (printable .. (printable:sub(-1) == "\n" and "" or "\n")):gmatch("([^\n]*)\n") do
    table.insert(lines, line)
  end
  return lines
end

--- A program's output without its colours, and with only the last state of a progress bar.
---@param text string
---@return string
function M.without_terminal_codes(text)
  if not (text:find("\27", 1, true) or text:find("\r", 1, true)) then
    return text
  end
  local lines = vim.split((text:gsub("\27%[[0-?]*[ -/]*[@-~]", "")), "\r*\n")
  for index, line in ipairs(lines) do
    if line:find("\r", 1, true) then
      lines[index] = line:gsub("\r+$", ""):match("^.*\r(.*)$") or line:gsub("\r", "")
    end
  end
  return table.concat(lines, "\n")
end

---@param text string
---@return string
function M.one_line(text)
  return (M.printable(text):gsub("%s*[\n\t]%s*", " "))
end

---@param text string
---@return integer
function M.width(text)
  return vim.api.nvim_strwidth(text)
end

--- One line of at most `width` cells.
---@param text string
---@param width integer
---@return string
function M.truncate(text, width)
  local line = M.one_line(text)
  if M.width(line) <= width then
    return line
  end
  local count = math.max(width - 1, 0)
  while count > 0 and M.width(vim.fn.strcharpart(line, 0, count)) >= width do
    count = count - 1
  end
  return vim.fn.strcharpart(line, 0, count) .. "…"
end

--- Breaks lines at spaces, for places where Neovim does not wrap.
---@param text string
---@param width integer
---@return string
function M.wrap(text, width)
  local lines = {}
  for word in M.one_line(text):gmatch("%S+") do
    if #lines > 0 and M.width(lines[#lines] .. word) < width then
      lines[#lines] = lines[#lines] .. " " .. word
    else
      table.insert(lines, word)
    end
  end
  return table.concat(lines, "\n")
end

--- The server's words in pieces, with the backticks of each code span taken off.
---@param line string
---@return { text: string, is_code: boolean }[]
function M.pieces(line)
  local pieces, position = {}, 1
  for from, _, code, to in line:gmatch("()(`+)(.-[^`])%2()") do
    table.insert(pieces, { text = line:sub(position, from - 1), is_code = false })
    table.insert(pieces, { text = code:match("^ (.+) $") or code, is_code = true })
    position = to
  end
  table.insert(pieces, { text = line:sub(position), is_code = false })
  return pieces
end

--- For places that cannot highlight a code span.
---@param words string
---@return string
function M.without_backticks(words)
  return table.concat(vim.tbl_map(function(piece)
    return piece.text
  end, M.pieces(words)))
end

--- Such as "1 hunk" or "3 hunks".
---@param count integer
---@param noun string
---@return string
function M.count(count, noun)
  return ("%d %s%s"):format(count, noun, count == 1 and "" or "s")
end

return M
