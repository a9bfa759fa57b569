--- The one language server process: starts it, sends it requests, and restarts it if it dies.

local config = require("zengine.config")
local notify = require("zengine.notify")

local M = {}

local MAX_CRASHES = 3
local CRASH_WINDOW_MS = 60000
local STOP_TIMEOUT_MS = 3000

---@class (exact) zengine.Request
---@field method zengine.ClientMethod
---@field params table
---@field on_result? fun(result: any)
---@field on_error fun(message: string)

---@type integer?
local client_id
local initialized = false
local restart_wanted = false
--- Started ahead of need, and not yet used.
local is_on_standby = false
---@type zengine.Request[]
local unsent = {}
---@type table<zengine.Request, true>
local unanswered = {}
---@type integer[]
local crashes = {}

--- Variables for the server that last only as long as this Neovim, such as a pasted key.
---@type table<string, string>
M.secrets = {}

--- The folder that the server works in.
---@type string?
M.root = nil

--- The client, once the server has answered `initialize`.
---@return vim.lsp.Client?
function M.client()
  return initialized and client_id and vim.lsp.get_client_by_id(client_id) or nil
end

--- True from the start of the process, before it has answered.
---@return boolean
function M.is_running()
  return client_id ~= nil
end

---@param request zengine.Request
local function send(request)
  local client = M.client()
  if not client or restart_wanted then
    table.insert(unsent, request)
    return
  end
  unanswered[request] = true
  local params = next(request.params) and request.params or vim.empty_dict()
  -- With no buffer named, Neovim first sends the pending changes of every buffer.
  client:request(request.method --[[@as any]], params, function(failure, result)
    if not unanswered[request] then
      return
    end
    unanswered[request] = nil
    if failure then
      request.on_error(failure.message)
    elseif request.on_result then
      request.on_result(result)
    end
  end)
end

---@param requests zengine.Request[]
---@param message string
local function fail(requests, message)
  for _, request in ipairs(requests) do
    request.on_error(message)
  end
end

---@param message string
local function give_up(message)
  local requests = unsent
  unsent = {}
  if #requests == 0 then
    notify.warn(message)
  end
  fail(requests, message)
end

---@param client vim.lsp.Client
local function on_init(client)
  initialized = true
  require("zengine.handlers").on_start(client)
  local requests = unsent
  unsent = {}
  for _, request in ipairs(requests) do
    send(request)
  end
end

---@return boolean
local function keeps_crashing()
  local now = vim.uv.now()
  table.insert(crashes, now)
  return #crashes > MAX_CRASHES and now - crashes[#crashes - MAX_CRASHES] < CRASH_WINDOW_MS
end

---@param stopped_on_purpose boolean
local function on_exit(stopped_on_purpose)
  local had_started, was_restarted = initialized, restart_wanted
  client_id, initialized, restart_wanted = nil, false, false
  if vim.v.exiting ~= vim.NIL then
    return
  end
  local lost = vim.tbl_keys(unanswered)
  unanswered = {}
  require("zengine.handlers").on_stop()
  fail(lost, "The server stopped before it answered.")
  if was_restarted then
    M.start()
  elseif not had_started then
    give_up("The server did not start. :ZEngine log shows why.")
  elseif stopped_on_purpose then
    return
  elseif keeps_crashing() then
    give_up("The server keeps stopping. See :ZEngine log, then run :ZEngine restart.")
  else
    notify.info("The server stopped, and is being restarted.")
    M.start()
  end
end

---@return lsp.ClientCapabilities
local function capabilities()
  local offered = vim.lsp.protocol.make_client_capabilities()
  -- Registered for plan documents alone, these leave 'omnifunc' of other buffers as it is.
  offered.textDocument.completion.dynamicRegistration = true
  offered.textDocument.codeLens.dynamicRegistration = true
  -- With this, each edit names the version that it was made for.
  offered.workspace.workspaceEdit = { documentChanges = true }
  -- File explorers tell only the servers that ask, and a rewind must spare what they did.
  offered.workspace.fileOperations = { didCreate = true, didRename = true, didDelete = true }
  -- Some plugins take one encoding for all servers of a buffer, so follow the user's own.
  local neighbour = vim.lsp.get_clients()[1]
  offered.general.positionEncodings = { neighbour and neighbour.offset_encoding or "utf-16" }
  return offered
end

---@return table<string, string>
local function environment()
  local env = config.values.env
  if type(env) == "function" then
    env = env()
  end
  return vim.tbl_extend("force", env, M.secrets)
end

function M.start()
  if client_id then
    return
  end
  local command = config.command()
  if vim.fn.executable(command[1]) == 0 then
    give_up(("`%s` was not found. See :help zengine-install."):format(command[1]))
    return
  end
  M.root = M.root or vim.fn.getcwd(-1, -1)
  client_id = vim.lsp.start({
    name = "zengine",
    cmd = command,
    cmd_env = environment(),
    root_dir = M.root,
    capabilities = capabilities(),
    init_options = { panel = true, languageFeatures = true },
    handlers = require("zengine.handlers").methods,
    -- Neovim's incremental changes cannot say that a final newline came or went.
    flags = { allow_incremental_sync = false },
    on_init = on_init,
    on_exit = vim.schedule_wrap(function(code, signal)
      on_exit(code == 0 and signal == 0)
    end),
  }, {
    attach = false,
    reuse_client = function()
      return false
    end,
  })
  if not client_id then
    give_up("The server did not start. :ZEngine log shows why.")
  end
end

--- Starts the server ahead of need, so that its code actions are offered. It does so once, and
--- only for a person who has opened a file of a project.
function M.autostart()
  if M.root or not config.values.autostart or #vim.api.nvim_list_uis() == 0 then
    return
  end
  local folder = vim.fn.getcwd(-1, -1)
  local project = vim.fs.root(folder, { ".git", ".z-engine" })
  local file = vim.bo.buftype == "" and vim.fs.relpath(folder, vim.api.nvim_buf_get_name(0))
  local is_project_file = file and file ~= "." and not vim.startswith(file, ".git/")
  local can_start = vim.fn.executable(config.command()[1]) == 1
  if project and project ~= vim.uv.os_homedir() and is_project_file and can_start then
    is_on_standby = true
    M.start()
  end
end

--- Requests made meanwhile go to the new server.
function M.restart()
  crashes = {}
  local client = client_id and vim.lsp.get_client_by_id(client_id)
  if not client then
    M.start()
    return
  end
  restart_wanted = true
  require("zengine.handlers").on_stop()
  client:stop()
  vim.defer_fn(function()
    if client_id == client.id then
      client.rpc.terminate()
    end
  end, STOP_TIMEOUT_MS)
end

--- Restarts the server in another folder.
---@param root string
function M.move(root)
  M.root, is_on_standby = root, false
  M.restart()
end

--- Starts the server if need be. Without `on_error`, a refusal is shown to the user.
---@param method zengine.ClientMethod
---@param params table
---@param on_result? fun(result: any)
---@param on_error? fun(message: string)
function M.request(method, params, on_result, on_error)
  -- The workspace is the folder of first use, also after a `:cd`.
  if is_on_standby and M.root ~= vim.fn.getcwd(-1, -1) then
    M.move(vim.fn.getcwd(-1, -1))
  end
  is_on_standby = false
  send({
    method = method,
    params = params,
    on_result = on_result,
    on_error = on_error or notify.warn,
  })
  M.start()
end

return M
