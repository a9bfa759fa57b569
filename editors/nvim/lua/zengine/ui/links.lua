--- Opens the file that a line names. A name comes from a model, so it is never expanded, and never
--- put into a command line.

local layout = require("zengine.ui.layout")
local notify = require("zengine.notify")
local server = require("zengine.server")

local M = {}

---@param uri string
---@param line? integer
function M.open(uri, line)
  local window, buffer = layout.code_window(), vim.uri_to_bufnr(uri)
  vim.api.nvim_set_current_win(window)
  vim.cmd("normal! m'")
  vim.bo[buffer].buflisted = true
  vim.api.nvim_win_set_buf(window, buffer)
  if line then
    local row = math.max(math.min(line, vim.api.nvim_buf_line_count(buffer)), 1)
    vim.api.nvim_win_set_cursor(window, { row, 0 })
    vim.cmd("normal! ^zv")
  end
end

---@param name string
---@return string?
local function existing_file(name)
  local client = server.client()
  local candidates = { vim.fs.joinpath(server.root or ".", name) }
  if vim.fn.isabsolutepath(name) == 1 then
    candidates = { vim.fs.normalize(name, { expand_env = false }) }
  end
  for _, folder in ipairs(client and client.workspace_folders or {}) do
    table.insert(candidates, vim.fs.joinpath(vim.uri_to_fname(folder.uri), name))
  end
  return vim.iter(candidates):find(function(path)
    return vim.fn.filereadable(path) == 1
  end)
end

--- The file at the cursor, such as `src/cart.py:12` or `cart.py#L12`, else the first on its line.
---@return zengine.FileLink?
function M.at_cursor()
  local line, column = vim.api.nvim_get_current_line(), vim.fn.col(".")
  local first
  for from, word, to in line:gmatch("()([^%s`'\"(),;<>*%[%]]+)()") do
    local name, number = word:match("^(.-)[:#]L?(%d+)")
    name = name or word:gsub("[.:!?]+$", "")
    local path = existing_file(name) or existing_file((name:gsub("^@", "")))
    if path then
      local link = { path = name, uri = vim.uri_from_fname(path), line = tonumber(number) }
      if from <= column and column < to then
        return link
      end
      first = first or link
    end
  end
  return first
end

---@param link? zengine.FileLink What the line stands for, if it is known.
function M.follow(link)
  link = link or M.at_cursor()
  if link then
    M.open(link.uri, link.line)
  else
    notify.info("No file is named on this line.")
  end
end

return M
