--- Routes what the server sends, and its starting and stopping, to the modules that deal with it.

local buffers = require("zengine.editor.buffers")
local chats = require("zengine.chats")
local edits = require("zengine.editor.edits")
local language = require("zengine.editor.language")
local notify = require("zengine.notify")
local text = require("zengine.text")

local M = {}

--- Line numbers, signs, and the arm that points at a diagnostic.
local GUTTER_COLUMNS = 14

---@type table<string, lsp.Handler>
M.methods = {
  ["zengine/event"] = function(_, event)
    if event.type == "toolFinished" or event.type == "turnFinished" then
      buffers.follow_disk()
    end
    chats.receive(event)
  end,
  ["workspace/applyEdit"] = function(_, params, context)
    return edits.apply(params.edit, assert(vim.lsp.get_client_by_id(context.client_id)))
  end,
  ["zengine/editor/save"] = function(_, params)
    local saved, reason = buffers.save(params.uri)
    if reason then
      notify.info("Not saved: " .. reason)
    end
    return { saved = saved }
  end,
  ["zengine/editor/diagnostics"] = function(_, params)
    return language.diagnostics(params)
  end,
  ["zengine/editor/locate"] = function(_, params)
    return language.locate(params)
  end,
  ["zengine/editor/compose"] = function(_, params)
    require("zengine.ui.panel").compose(params)
    return vim.empty_dict()
  end,
  ["zengine/editor/showReview"] = function(_, params)
    require("zengine.ui.changes").open(params)
    return vim.empty_dict()
  end,
  ["zengine/editor/showChat"] = function(_, params)
    chats.open(params.chatId)
    require("zengine.ui.panel").open()
    return vim.empty_dict()
  end,
}

---@param diagnostic vim.Diagnostic
---@return string
local function wrapped_message(diagnostic)
  local window = vim.fn.bufwinid(diagnostic.bufnr or 0)
  local width = window == -1 and vim.o.columns or vim.api.nvim_win_get_width(window)
  return text.wrap(diagnostic.message, math.max(width - diagnostic.col - GUTTER_COLUMNS, 20))
end

--- What a removal from a plan revokes must be seen before `:w`. In other buffers, failing tests
--- and the findings of a review look as the user has set up diagnostics.
---@param name "virtual_lines"|"virtual_text"
---@param in_plan table|false
---@return fun(namespace: integer, buffer: integer): any
local function look(name, in_plan)
  return function(namespace, buffer)
    if vim.bo[buffer].filetype == "zplan" then
      return in_plan
    end
    local usual = assert(vim.diagnostic.config())[name]
    if type(usual) == "function" then
      return usual(namespace, buffer)
    end
    return usual or false
  end
end

---@param client vim.lsp.Client
function M.on_start(client)
  vim.diagnostic.config({
    virtual_lines = look("virtual_lines", { format = wrapped_message }),
    virtual_text = look("virtual_text", false),
  }, vim.lsp.diagnostic.get_namespace(client.id))
  buffers.attach_all(client)
  chats.reopen()
end

function M.on_stop()
  chats.disconnect()
end

return M
