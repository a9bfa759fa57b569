--- The subcommands about the user's own files, and the jobs that run beside them.

local jobs = require("zengine.jobs")
local marks = require("zengine.ui.marks")
local notify = require("zengine.notify")
local position = require("zengine.editor.position")
local prompt = require("zengine.ui.prompt")
local text = require("zengine.text")

---@param action "keep"|"revert"
---@return zengine.Subcommand
local function decision(action)
  return {
    complete = { "file" },
    run = function(call)
      if call.text == "" or call.text == "file" then
        marks.decide(action, call.text == "file")
      else
        notify.warn(("Use :ZEngine %s for one change, or :ZEngine %s file."):format(action, action))
      end
    end,
  }
end

---@param step 1|-1
---@return zengine.Subcommand
local function jump(step)
  return {
    run = function()
      marks.jump(step)
    end,
  }
end

local function pick_job()
  if #jobs.running == 0 then
    notify.info("No job is running.")
    return
  end
  vim.ui.select(jobs.running, {
    prompt = "Stop a job",
    kind = "zengine",
    format_item = function(job)
      return text.one_line(("%s · %s"):format(job.title, job.chatTitle))
    end,
  }, function(job)
    if job then
      jobs.stop(job)
    end
  end)
end

---@type table<string, zengine.Subcommand>
return {
  keep = decision("keep"),
  revert = decision("revert"),
  next = jump(1),
  previous = jump(-1),
  jobs = { run = pick_job },
  position = {
    complete = { "on", "off" },
    run = function(call)
      position.switch(call.text == "on" or (call.text == "" and not position.is_on()))
      prompt.render()
      notify.info(
        position.is_on() and "Messages say where you are." or "Your position is not sent."
      )
    end,
  },
}
