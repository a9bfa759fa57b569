--- Draws a review as one page: each file's hunks among their lines, and the user's comments.

local Canvas = require("zengine.draw.canvas")
local preview = require("zengine.draw.preview")
local text = require("zengine.text")

--- What a line of the page belongs to. Above the first file, that is the whole review.
---@class (exact) zengine.Place
---@field file? zengine.ReviewFile
---@field hunk? zengine.ReviewHunk
---@field is_heading? boolean
---@field side? "before"|"after"
---@field line? integer In that side, counted from 1.
---@field comment? zengine.Comment

---@class (exact) zengine.ChangesPage
---@field canvas zengine.Canvas
---@field places table<integer, zengine.Place> By line, counted from 1.
---@field undrawn zengine.Comment[]

local M = {}

local CONTEXT_LINES = 3
local MARGIN = (" "):rep(7)
local KEPT = { "  ✓ kept", "ZEngineGood" }
local SHADES = { ["+"] = "ZEngineAddedLine", ["-"] = "ZEngineRemovedLine" }
local SIGNS = { ["+"] = "ZEngineAdded", ["-"] = "ZEngineRemoved", [" "] = "ZEngineMuted" }

--- Gives a place to the lines that were drawn since the last that has one.
---@param page zengine.ChangesPage
---@param place zengine.Place
local function claim(page, place)
  for line = #page.places + 1, #page.canvas.lines do
    page.places[line] = place
  end
end

---@param page zengine.ChangesPage
---@param place zengine.Place
local function draw_comments(page, place)
  local rest = {}
  for _, comment in ipairs(page.undrawn) do
    local is_here = comment.uri == place.file.uri and comment.side == place.side
    if is_here and comment.end_line == place.line then
      page.canvas:paragraph(comment.text, "ZEngineComment", { MARGIN .. "❯ ", "ZEngineAccent" })
      claim(page, { file = place.file, hunk = place.hunk, comment = comment })
    else
      table.insert(rest, comment)
    end
  end
  page.undrawn = rest
end

--- The number and the sign are not text, so that a search or a yank finds the code alone.
---@param page zengine.ChangesPage
---@param run zengine.Place The place of its first line.
---@param lines string[]
---@param sign "+"|"-"|" "
local function draw_run(page, run, lines, sign)
  local canvas, region = page.canvas, nil
  local language = run.file.path:match("%.([%w_]+)$") or ""
  for index, line in ipairs(lines) do
    if not region or region.row + #region.lines ~= #canvas.lines then
      region = { row = #canvas.lines, indent = 0, lines = {}, language = language }
      table.insert(canvas.regions, region)
    end
    local place = { file = run.file, hunk = run.hunk, side = run.side, line = run.line + index - 1 }
    table.insert(region.lines, line)
    table.insert(canvas.lines, line)
    canvas:mark({
      virt_text = { { ("%4d %s "):format(place.line, sign), SIGNS[sign] } },
      virt_text_pos = "inline",
      line_hl_group = not run.hunk.kept and SHADES[sign] or nil,
    })
    claim(page, place)
    draw_comments(page, place)
  end
end

---@param page zengine.ChangesPage
---@param file zengine.ReviewFile
local function draw_hunks(page, file)
  local sides, drawn = {}, 0
  for _, side in ipairs({ "before", "after" }) do
    sides[side] = file[side] ~= "" and text.lines(file[side]) or {}
  end
  for index, hunk in ipairs(file.hunks) do
    ---@param side "before"|"after"
    ---@param from integer Counted from 0.
    ---@param to integer Not included.
    ---@param sign "+"|"-"|" "
    local function run(side, from, to, sign)
      local first = { file = file, hunk = hunk, side = side, line = from + 1 }
      draw_run(page, first, vim.list_slice(sides[side], from + 1, to), sign)
    end
    page.canvas:line({
      { ("%sChange %d of %d"):format(MARGIN, index, #file.hunks), "ZEngineMuted" },
      hunk.kept and KEPT or nil,
    })
    claim(page, { file = file, hunk = hunk, is_heading = true })
    local stop, following = hunk.afterStart + hunk.afterCount, file.hunks[index + 1]
    run("after", math.max(hunk.afterStart - CONTEXT_LINES, drawn), hunk.afterStart, " ")
    run("before", hunk.beforeStart, hunk.beforeStart + hunk.beforeCount, "-")
    run("after", hunk.afterStart, stop, "+")
    -- Lines between two near hunks are shared out, so that each is by the hunk that it belongs to.
    local room = following and math.floor((following.afterStart - stop) / 2) or CONTEXT_LINES
    drawn = stop + math.min(room, CONTEXT_LINES)
    run("after", stop, drawn, " ")
  end
end

---@param page zengine.ChangesPage
---@param file zengine.ReviewFile
local function draw_file(page, file)
  local heading = { { file.path, "ZEnginePath" }, { "  " .. file.status, "ZEngineMuted" } }
  vim.list_extend(heading, #file.hunks > 0 and preview.diff_size(file) or {})
  table.insert(heading, file.kept and KEPT or nil)
  page.canvas:line(heading)
  page.canvas:mark({ line_hl_group = "ZEngineHeader" })
  claim(page, { file = file, is_heading = true })
  if file.note then
    page.canvas:paragraph(file.note, "ZEngineWarning", { MARGIN })
    claim(page, { file = file })
  end
  draw_hunks(page, file)
  page.canvas:raw_line({})
  claim(page, { file = file, hunk = file.hunks[#file.hunks] })
end

---@param review zengine.ChangeReview
---@param comments zengine.Comment[]
---@return zengine.ChangesPage
function M.draw(review, comments)
  local canvas = Canvas.new(vim.o.columns)
  local page = { canvas = canvas, places = {}, undrawn = comments }
  canvas:line({ { review.title, "ZEngineTitle" }, { "  " .. review.summary, "ZEngineMuted" } })
  for _, note in ipairs(review.notes) do
    canvas:prose(note, "ZEngineWarning", { "! ", "ZEngineWarning" })
  end
  canvas:raw_line({})
  claim(page, {})
  for _, file in ipairs(review.files) do
    draw_file(page, file)
  end
  for _, comment in ipairs(page.undrawn) do
    canvas:line({ { ("%s:%d"):format(comment.path, comment.line), "ZEnginePath" } })
    canvas:paragraph(comment.text, "ZEngineComment", { MARGIN .. "❯ ", "ZEngineAccent" })
    claim(page, { comment = comment })
  end
  return page
end

return M
