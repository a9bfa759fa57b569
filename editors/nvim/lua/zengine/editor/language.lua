--- Answers the server from the user's other language servers: diagnostics, definitions and
--- references. Neovim runs a request's handler in a coroutine, so these wait without blocking.

local buffers = require("zengine.editor.buffers")

local M = {}

--- A late answer is better than an empty one, which would make old errors look new.
local FIRST_DIAGNOSTICS_MS = 1500
local SETTLE_MS = 150
local LOCATE_MS = 8000
local BACKGROUND_MS = 120000
local SEVERITIES = { "error", "warning", "information", "hint" }

--- Suspends until `start` calls its argument, or the time is up.
---@param timeout_ms integer
---@param start fun(finish: fun())
local function wait(timeout_ms, start)
  local thread, finished = coroutine.running(), false
  local finish = vim.schedule_wrap(function()
    if not finished then
      finished = true
      assert(coroutine.resume(thread))
    end
  end)
  vim.defer_fn(finish, timeout_ms)
  start(finish)
  coroutine.yield()
end

---@param buffer integer
---@return vim.lsp.Client[]
local function other_clients(buffer)
  ---@diagnostic disable-next-line: invisible -- Nothing public lists a server that is starting.
  local clients = vim.lsp.get_clients({ bufnr = buffer, _uninitialized = true })
  return vim.tbl_filter(function(client)
    return client.name ~= "zengine"
  end, clients)
end

--- Language servers only know loaded buffers, so a closed file is loaded out of sight for a while.
---@param uri string
---@return integer
local function load_in_background(uri)
  local buffer = buffers.load_untrusted(uri, { zengine_background = true })
  vim.api.nvim_create_autocmd("BufWinEnter", {
    buffer = buffer,
    once = true,
    callback = function()
      vim.b[buffer].zengine_background = nil
      vim.bo[buffer].swapfile = vim.go.swapfile
      vim.api.nvim_exec_autocmds("BufEnter", { group = "zengine.buffers", modeline = false })
    end,
  })
  vim.defer_fn(function()
    local is_unused = vim.api.nvim_buf_is_loaded(buffer)
      and vim.b[buffer].zengine_background
      and not vim.bo[buffer].modified
    if is_unused then
      vim.api.nvim_buf_delete(buffer, { unload = vim.bo[buffer].buflisted })
    end
  end, BACKGROUND_MS)
  return buffer
end

---@param uri string
---@return integer? buffer
---@return boolean is_new
local function buffer_of(uri)
  local buffer = buffers.find(uri)
  if buffer then
    buffers.refresh(buffer)
    return buffer, false
  end
  if vim.fn.filereadable(vim.uri_to_fname(uri)) == 0 then
    return nil, false
  end
  buffer = load_in_background(uri)
  -- A server whose root is found by a function attaches on the next tick.
  wait(0, function() end)
  return buffer, true
end

---@param buffer integer
---@param timeout_ms integer
local function wait_for_diagnostics(buffer, timeout_ms)
  local listener
  wait(timeout_ms, function(finish)
    listener = vim.api.nvim_create_autocmd("DiagnosticChanged", {
      buffer = buffer,
      callback = function()
        vim.defer_fn(finish, SETTLE_MS)
      end,
    })
  end)
  pcall(vim.api.nvim_del_autocmd, listener)
end

---@param params zengine.DiagnosticsParams
---@return zengine.EditorDiagnostics
function M.diagnostics(params)
  local buffer, is_new = buffer_of(params.uri)
  if not buffer then
    return { diagnostics = {} }
  end
  local wait_ms = math.max(params.waitMs or 0, is_new and FIRST_DIAGNOSTICS_MS or 0)
  if wait_ms > 0 and #other_clients(buffer) > 0 then
    wait_for_diagnostics(buffer, wait_ms)
  end
  local found = vim.api.nvim_buf_is_valid(buffer) and vim.diagnostic.get(buffer) or {}
  return {
    diagnostics = vim.tbl_map(function(diagnostic)
      return {
        line = diagnostic.lnum + 1,
        severity = SEVERITIES[diagnostic.severity],
        message = diagnostic.message,
        source = type(diagnostic.source) == "string" and diagnostic.source or nil,
      }
    end, found),
  }
end

---@param buffer integer
local function wait_until_started(buffer)
  local deadline = vim.uv.now() + LOCATE_MS
  for _, client in ipairs(other_clients(buffer)) do
    while not (client.initialized or client:is_stopped()) and vim.uv.now() < deadline do
      wait(SETTLE_MS, function() end)
    end
  end
end

---@param params zengine.LocateParams
---@return zengine.EditorLocations
function M.locate(params)
  local buffer = buffer_of(params.uri)
  if not buffer then
    return { locations = {} }
  end
  wait_until_started(buffer)
  local method = params.kind == "definition" and "textDocument/definition"
    or "textDocument/references"
  if #vim.lsp.get_clients({ bufnr = buffer, method = method }) == 0 then
    return { locations = {} }
  end
  ---@param client vim.lsp.Client
  local function place(client)
    local column = vim.str_utfindex(params.prefix, client.offset_encoding)
    return {
      textDocument = { uri = vim.uri_from_bufnr(buffer) },
      position = { line = params.line - 1, character = column },
      context = params.kind == "references" and { includeDeclaration = true } or nil,
    }
  end
  local answers = {}
  wait(LOCATE_MS, function(finish)
    vim.lsp.buf_request_all(buffer, method, place, function(results)
      answers = results
      finish()
    end)
  end)
  local locations, seen = {}, {}
  for _, answer in pairs(answers) do
    local result = answer.result or {}
    for _, found in ipairs(vim.islist(result) and result or { result }) do
      local uri = found.uri or found.targetUri
      local line = (found.range or found.targetSelectionRange).start.line + 1
      if not seen[line .. uri] then
        seen[line .. uri] = true
        table.insert(locations, { uri = uri, line = line })
      end
    end
  end
  return { locations = locations }
end

return M
