--- Draws the preview of a card or a tool call: a diff, verbatim code, or Markdown.

local text = require("zengine.text")

local M = {}

local DIFF_GROUPS = {
  ["+"] = "ZEngineAdded",
  ["-"] = "ZEngineRemoved",
  ["@"] = "ZEngineMuted",
  ["\\"] = "ZEngineMuted",
}

---@param diff zengine.DiffPreview|zengine.ReviewFile
---@return zengine.Chunk[]
function M.diff_size(diff)
  return {
    { (" +%d"):format(diff.added), "ZEngineAdded" },
    { (" -%d"):format(diff.removed), "ZEngineRemoved" },
  }
end

---@param canvas zengine.Canvas
---@param diff zengine.DiffPreview
---@param indent integer
local function draw_diff(canvas, diff, indent)
  -- A diff that was cut down to its changed lines has no line numbers.
  local number
  for _, line in ipairs(text.lines(diff.diff)) do
    number = tonumber(line:match("^@@ %-[%d,]+ %+(%d+)")) or number
    canvas:raw_line(
      { { (" "):rep(indent) }, { line, DIFF_GROUPS[line:sub(1, 1)] } },
      { link = { path = diff.path, uri = diff.uri, line = number, deleted = false } }
    )
    if number and line:match("^[ +]") then
      number = number + 1
    end
  end
end

--- A preview of an unknown type shows its text, if it has any.
---@param canvas zengine.Canvas
---@param preview zengine.Preview
---@param indent integer
function M.draw(canvas, preview, indent)
  if preview.type == "diff" then
    draw_diff(canvas, preview --[[@as zengine.DiffPreview]], indent)
  elseif preview.type == "markdown" then
    canvas:source(preview.text, "markdown", indent)
  elseif type(preview.text) == "string" then
    -- Never as Markdown, which would hide characters of what is to be approved.
    local language = preview.language ~= "markdown" and preview.language or ""
    canvas:source(preview.text, language, indent)
    if preview.text:match("^https?://[!-~]+$") then
      -- Over SSH, a click opens it on the user's own machine. Wrapped, it is hard to copy.
      canvas:mark({ end_col = indent + #preview.text, url = preview.text }, indent)
    end
  end
end

return M
