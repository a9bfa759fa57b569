--- File buffers: shares them with the server, saves them for it, and has them follow the disk.

local M = {}

local MAX_BYTES = 4 * 1024 * 1024

--- What each shared file looked like on disk when its buffer last read or wrote it.
---@type table<integer, string>
local stamps = {}

---@param buffer integer
---@return string
local function stamp(buffer)
  local stat = vim.uv.fs_stat(vim.api.nvim_buf_get_name(buffer))
  return stat and ("%d.%d %d"):format(stat.mtime.sec, stat.mtime.nsec, stat.size) or ""
end

---@param buffer integer
---@return boolean
local function holds_a_file(buffer)
  return vim.api.nvim_buf_is_loaded(buffer)
    and vim.bo[buffer].buftype == ""
    and vim.api.nvim_buf_get_name(buffer) ~= ""
    and vim.startswith(vim.uri_from_bufnr(buffer), "file:")
end

--- The loaded buffer of a file, under whichever of its names it was opened.
---@param uri string
---@return integer?
function M.find(uri)
  local path = vim.uri_to_fname(uri)
  local real_path = vim.uv.fs_realpath(path)
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    if holds_a_file(buffer) then
      local name = vim.api.nvim_buf_get_name(buffer)
      if name == path or (real_path and vim.uv.fs_realpath(name) == real_path) then
        return buffer
      end
    end
  end
  return nil
end

--- Loads a file that a model may have written, and the user did not open: no modeline of it runs.
---@param uri string
---@param variables? table<string, any> Buffer variables that its autocommands must already see.
---@return integer
function M.load_untrusted(uri, variables)
  local buffer = vim.uri_to_bufnr(uri)
  for name, value in pairs(variables or {}) do
    vim.b[buffer][name] = value
  end
  local modeline, swapfile = vim.go.modeline, vim.go.swapfile
  vim.go.modeline, vim.go.swapfile = false, false
  local function distrust()
    vim.bo[buffer].modeline, vim.bo[buffer].swapfile = false, false
  end
  distrust()
  local loaded, failure = pcall(vim.fn.bufload, buffer)
  vim.go.modeline, vim.go.swapfile = modeline, swapfile
  assert(loaded, failure)
  distrust()
  return buffer
end

--- For a buffer that was loaded before the server started. Only Neovim knows whether its file has
--- changed since, and a stamp that fits no file keeps such a buffer from being saved.
---@param buffer integer
---@return string
local function first_stamp(buffer)
  local has_changed = false
  local listener = vim.api.nvim_create_autocmd("FileChangedShell", {
    buffer = buffer,
    callback = function()
      has_changed = vim.v.fcs_reason ~= "mode"
    end,
  })
  vim.cmd(("silent! checktime %d"):format(buffer))
  vim.api.nvim_del_autocmd(listener)
  return has_changed and "outdated" or stamp(buffer)
end

---@param buffer integer
---@param client vim.lsp.Client
local function attach(buffer, client)
  if
    not client:is_stopped()
    and holds_a_file(buffer)
    and not vim.b[buffer].zengine_background
    and not vim.lsp.buf_is_attached(buffer, client.id)
    and vim.api.nvim_buf_get_offset(buffer, vim.api.nvim_buf_line_count(buffer)) <= MAX_BYTES
  then
    stamps[buffer] = stamps[buffer] or first_stamp(buffer)
    vim.lsp.buf_attach_client(buffer, client.id)
  end
end

--- Open buffers are the truth for the agent, so the server gets every one, now and later.
---@param client vim.lsp.Client
function M.attach_all(client)
  local group = vim.api.nvim_create_augroup("zengine.buffers", {})
  vim.api.nvim_create_autocmd({ "BufReadPost", "BufWritePost", "BufFilePost" }, {
    group = group,
    callback = function(event)
      stamps[event.buf] = stamp(event.buf)
    end,
  })
  vim.api.nvim_create_autocmd("BufFilePre", {
    group = group,
    callback = function(event)
      if vim.lsp.buf_is_attached(event.buf, client.id) then
        vim.lsp.buf_detach_client(event.buf, client.id)
      end
    end,
  })
  vim.api.nvim_create_autocmd(
    { "BufReadPost", "BufNewFile", "BufWritePost", "BufFilePost", "BufEnter" },
    {
      group = group,
      callback = function(event)
        attach(event.buf, client)
      end,
    }
  )
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    M.refresh(buffer)
    attach(buffer, client)
  end
end

--- Rereads a buffer whose file changed. With unsaved text, or without 'autoread', it is left for
--- Neovim to ask about later, because the question would take the keys that the user is typing.
---@param buffer integer
function M.refresh(buffer)
  local on_disk = holds_a_file(buffer) and stamp(buffer) or ""
  if on_disk == "" or on_disk == stamps[buffer] or vim.bo[buffer].modified then
    return
  end
  vim.api.nvim_buf_call(buffer, function()
    if vim.o.autoread then
      -- A tool may have written the new text, modelines and all.
      local modeline = vim.bo.modeline
      vim.bo.modeline = false
      vim.cmd(("silent! checktime %d"):format(buffer))
      vim.bo.modeline = modeline
      stamps[buffer] = on_disk
    end
  end)
end

function M.follow_disk()
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    M.refresh(buffer)
  end
end

--- Other servers learn of a save from an autocommand, which `M.save` does not fire.
---@param buffer integer
local function announce_save(buffer)
  for _, client in ipairs(vim.lsp.get_clients({ bufnr = buffer })) do
    local wanted = vim.tbl_get(client.server_capabilities, "textDocumentSync", "save")
    if wanted then
      client:notify("textDocument/didSave", {
        textDocument = { uri = vim.uri_from_bufnr(buffer) },
        text = type(wanted) == "table" and wanted.includeText and M.text(buffer) or nil,
      })
    end
  end
end

--- Writes a buffer as it is: no formatter runs, and 'fixeol' adds nothing.
---@param uri string
---@return boolean saved
---@return string? reason
function M.save(uri)
  local buffer = M.find(uri)
  if not buffer then
    return false, nil
  end
  local on_disk = stamp(buffer)
  if on_disk ~= "" and on_disk ~= (stamps[buffer] or on_disk) then
    return false, vim.fs.basename(vim.uri_to_fname(uri)) .. " has also changed on disk."
  end
  local fixeol = vim.bo[buffer].fixeol
  vim.bo[buffer].fixeol = false
  local failure
  vim.api.nvim_buf_call(buffer, function()
    local command = "silent noautocmd lockmarks write ++p"
    local written, reason = pcall(vim.api.nvim_command, command)
    failure = not written and tostring(reason):gsub("^.-(E%d+:)", "%1") or nil
  end)
  vim.bo[buffer].fixeol = fixeol
  if failure then
    return false, failure
  end
  stamps[buffer] = stamp(buffer)
  announce_save(buffer)
  return true, nil
end

---@param buffer integer
---@return string
function M.line_ending(buffer)
  return ({ unix = "\n", dos = "\r\n", mac = "\r" })[vim.bo[buffer].fileformat]
end

--- The text as language servers are told it.
---@param buffer integer
---@return string
function M.text(buffer)
  local ending = M.line_ending(buffer)
  local lines = vim.api.nvim_buf_get_lines(buffer, 0, -1, true)
  return table.concat(lines, ending) .. (vim.bo[buffer].eol and ending or "")
end

return M
