--- The background jobs of all open chats.

local chats = require("zengine.chats")
local server = require("zengine.server")

local M = {}

---@type zengine.RunningJob[]
M.running = {}

---@param on_change fun()
function M.watch(on_change)
  chats.subscribe(function(_, event)
    if not server.client() then
      M.running = {}
    elseif not event or event.type == "jobsOutdated" then
      server.request("zengine/jobs", {}, function(found)
        M.running = found.jobs
        on_change()
      end, function() end)
    end
  end)
end

---@param job zengine.RunningJob
function M.stop(job)
  server.request("zengine/chat/stopJob", { chatId = job.chatId, jobId = job.jobId })
end

return M
