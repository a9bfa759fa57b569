--- Finds the fenced code in Markdown.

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

return M
