--- The plugin's own buffers and windows: never a file, never read for modelines, never decorated.

local M = {}

---@param name? string
---@return integer
function M.buffer(name)
  if name then
    -- A restored session leaves an empty buffer of this name.
    for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
      if vim.api.nvim_buf_get_name(buffer) == "zengine://" .. name then
        vim.api.nvim_buf_delete(buffer, { force = true })
      end
    end
  end
  local buffer = vim.api.nvim_create_buf(false, true)
  if name then
    vim.api.nvim_buf_set_name(buffer, "zengine://" .. name)
  end
  vim.bo[buffer].modeline = false
  vim.bo[buffer].modifiable = false
  vim.bo[buffer].undolevels = -1
  return buffer
end

--- A buffer that is made on first use, and again if the user has deleted it.
---@param name string
---@param prepare fun(buffer: integer)
---@return fun(): integer
function M.lazy_buffer(name, prepare)
  local buffer = -1
  return function()
    if not vim.api.nvim_buf_is_loaded(buffer) then
      buffer = M.buffer(name)
      prepare(buffer)
      -- Last, so that the user's FileType autocommands can change any of it.
      vim.bo[buffer].filetype = "zengine-" .. name
    end
    return buffer
  end
end

local PLAIN = {
  breakindent = true,
  colorcolumn = "",
  concealcursor = "nc",
  conceallevel = 2,
  cursorbind = false,
  cursorcolumn = false,
  cursorline = false,
  diff = false,
  foldcolumn = "0",
  foldmethod = "manual",
  linebreak = true,
  list = false,
  number = false,
  relativenumber = false,
  scrollbind = false,
  scrolloff = 0,
  showbreak = "NONE",
  signcolumn = "no",
  smoothscroll = true,
  spell = false,
  statuscolumn = "",
  winbar = "",
  wrap = true,
}

--- Sets options for this buffer in this window alone, so that no split inherits them.
---@param window integer
---@param options table<string, any>
function M.set_options(window, options)
  for name, value in pairs(options) do
    if vim.wo[window][0][name] ~= value then
      vim.wo[window][0][name] = value
    end
  end
end

---@param window integer
function M.make_plain(window)
  M.set_options(window, PLAIN)
end

return M
