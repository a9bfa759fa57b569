--- Sends the user's choice of an action, on a card, an item or a row of a view.

local focus = require("zengine.ui.focus")
local server = require("zengine.server")

local M = {}

---@param answer zengine.ResolveCard
---@param on_done? fun()
function M.resolve(answer, on_done)
  focus.note_request()
  server.request("zengine/card/resolve", answer, on_done)
end

--- First asks for the text that the action takes, if it takes any. Escape sends nothing.
---@param action zengine.Action
---@param answer zengine.ResolveCard
---@param on_done? fun()
function M.resolve_with_text(action, answer, on_done)
  if not action.textPrompt then
    M.resolve(answer, on_done)
    return
  end
  local prompt = require("zengine.text").one_line(action.textPrompt) .. ": "
  vim.ui.input({ prompt = prompt }, function(typed)
    if typed then
      answer.text = typed ~= "" and typed or nil
      M.resolve(answer, on_done)
    end
  end)
end

--- Runs only if the user agrees. The first choice is the safe one.
---@param warning? string Without one, it runs at once.
---@param label string
---@param run fun()
function M.confirm(warning, label, run)
  if not warning then
    run()
    return
  end
  local one_line = require("zengine.text").one_line
  vim.ui.select({ "Cancel", one_line(label) }, { prompt = one_line(warning) }, function(_, index)
    if index == 2 then
      run()
    end
  end)
end

return M
