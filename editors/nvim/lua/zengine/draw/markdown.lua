--- Cuts Markdown into fenced code and the paragraphs around it.

---@class (exact) zengine.Fence
---@field first integer The line of the opening fence, counted from 1.
---@field last integer The line of the closing fence, or the last line if there is none yet.
---@field is_closed boolean
---@field language string
---@field code string[]

local M = {}

---@param lines string[]
---@return zengine.Fence[]
function M.fences(lines)
  local fences = {}
  ---@type zengine.Fence?, string
  local fence, opening = nil, ""
  for number, line in ipairs(lines) do
    local marker, rest = line:match("^%s*([`~][`~][`~]+)%s*([^`]*)$")
    if fence then
      fence.last = number
      if marker and vim.startswith(marker, opening) and rest == "" then
        fence.is_closed = true
        fence = nil
      else
        table.insert(fence.code, line)
      end
    elseif marker then
      local language = rest:match("^%S*"):lower()
      fence = { first = number, last = number, is_closed = false, language = language, code = {} }
      opening = marker
      table.insert(fences, fence)
    end
  end
  return fences
end

--- The runs of lines outside the fences. An indented line stays with the list that it is in.
---@param lines string[]
---@param fences zengine.Fence[]
---@return { first: integer, lines: string[] }[]
function M.paragraphs(lines, fences)
  local paragraphs, number, next_fence = {}, 1, 1
  local current
  while number <= #lines do
    local fence = fences[next_fence]
    if fence and fence.first == number then
      current, number, next_fence = nil, fence.last, next_fence + 1
    elseif current and not (lines[number - 1] == "" and lines[number]:match("^%S")) then
      table.insert(current.lines, lines[number])
    else
      current = { first = number, lines = { lines[number] } }
      table.insert(paragraphs, current)
    end
    number = number + 1
  end
  return paragraphs
end

return M
