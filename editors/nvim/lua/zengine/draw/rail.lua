--- Draws the rail: what is going on, the plan, the queued steering, the todos and the jobs.

local Canvas = require("zengine.draw.canvas")
local bars = require("zengine.draw.bars")
local text = require("zengine.text")

local M = {}

---@type table<string, [string, string, string?]> An icon, its group, and the group of the label.
local LOOKS = {
  pending = { "○ ", "ZEngineMuted" },
  running = { "▶ ", "ZEngineAccent", "ZEngineUser" },
  done = { "✓ ", "ZEngineGood", "ZEngineMuted" },
  failed = { "✗ ", "ZEngineError" },
  skipped = { "– ", "ZEngineMuted", "ZEngineMuted" },
  removed = { "⊘ ", "ZEngineWarning", "ZEngineStruck" },
}
local TODO_LOOKS = { in_progress = LOOKS.running, completed = LOOKS.done }

---@param list { status: string }[]
---@param status string
---@return integer
local function count_with(list, status)
  return #vim.tbl_filter(function(entry)
    return entry.status == status
  end, list)
end

---@param canvas zengine.Canvas
---@param step zengine.Step
local function draw_step(canvas, step)
  local look = LOOKS[step.status] or LOOKS.pending
  local label = text.truncate(step.label, canvas.width - 3)
  local room = canvas.width - text.width(label) - 5
  local call = (step.toolLabel or step.tool) .. (step.target and " " .. step.target or "")
  canvas:line({
    { look[1], look[2] },
    { label, look[3] },
    { room >= 6 and "  " .. text.truncate(call, room) or "", "ZEngineMuted" },
  }, { step = step })
  if step.note then
    local note = text.truncate(text.without_backticks(step.note), canvas.width - 3)
    canvas:line({ { "  " .. note, "ZEngineMuted" } }, { step = step })
  end
end

--- Between turns it shows only what was left unfinished.
---@param chat zengine.Chat
---@param jobs zengine.RunningJob[] Those of all chats.
---@param width integer
---@return zengine.Canvas
function M.draw(chat, jobs, width)
  local canvas = Canvas.new(width)
  local activity = bars.activity(chat.status)
  local done = count_with(chat.steps, "done")
  local is_answer = #chat.steps == 1 and chat.steps[1].tool == "Answer"
  local is_unfinished = count_with(chat.steps, "pending") > 0 or chat.status.planUri ~= nil
  local has_plan = #chat.steps > 0 and not is_answer and (activity ~= nil or is_unfinished)
  local heading = {}
  if has_plan then
    heading =
      { { "Plan", "ZEngineTitle" }, { (" %d/%d "):format(done, #chat.steps), "ZEngineMuted" } }
  end
  if activity then
    local group = chat.status.phase == "working" and "ZEngineAccent" or "ZEngineWarning"
    table.insert(
      heading,
      { text.truncate((has_plan and " " or "") .. "● " .. activity, width - 12), group }
    )
  end
  if #heading > 0 then
    canvas:line(heading)
  end
  for _, step in ipairs(has_plan and chat.steps or {}) do
    draw_step(canvas, step)
  end
  for _, message in ipairs(chat.queue) do
    canvas:line({
      { "↳ ", "ZEngineAccent" },
      { text.truncate(message.text ~= "" and message.text or "An attachment", width - 11) },
      { "  queued", "ZEngineMuted" },
    }, { queued = message })
  end
  local completed = count_with(chat.todos, "completed")
  if completed < #chat.todos then
    canvas:line({
      { "Todos", "ZEngineTitle" },
      { (" %d/%d"):format(completed, #chat.todos), "ZEngineMuted" },
    })
    for _, todo in ipairs(chat.todos) do
      local look = TODO_LOOKS[todo.status] or LOOKS.pending
      canvas:line({ { look[1], look[2] }, { text.truncate(todo.content, width - 3), look[3] } })
    end
  end
  for _, job in ipairs(jobs) do
    local owner = "  " .. (job.chatId == chat.id and "job" or text.truncate(job.chatTitle, 14))
    canvas:line({
      { "● ", "ZEngineAccent" },
      { text.truncate(job.title, width - text.width(owner) - 3) },
      { owner, "ZEngineMuted" },
    }, { job = job })
  end
  return canvas
end

return M
