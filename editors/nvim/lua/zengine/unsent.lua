--- Keeps drafts and review comments from one run of Neovim to the next, where only the user can
--- read them.

local M = {}

---@alias zengine.UnsentKind "drafts"|"comments"

---@param kind zengine.UnsentKind
---@param owner string A chat's id, or the folder of a chat that was never stored.
---@return string
local function path_of(kind, owner)
  local name = ("%s-%s.json"):format(kind, vim.fn.sha256(owner):sub(1, 16))
  return vim.fs.joinpath(vim.fn.stdpath("state") --[[@as string]], "zengine", name)
end

--- Hands over what was kept, and forgets it.
---@param kind zengine.UnsentKind
---@param owner string
---@return table[]
function M.take(kind, owner)
  local path = path_of(kind, owner)
  local is_read, entries = pcall(function()
    return vim.json.decode(table.concat(vim.fn.readfile(path)))
  end)
  os.remove(path)
  return is_read and vim.islist(entries) and entries or {}
end

--- Adds to what another Neovim may have kept.
---@param kind zengine.UnsentKind
---@param owner string
---@param entries table[]
function M.keep(kind, owner, entries)
  if #entries > 0 then
    local path = path_of(kind, owner)
    vim.fn.mkdir(vim.fs.dirname(path), "p", "0700")
    vim.fn.writefile({ vim.json.encode(vim.list_extend(M.take(kind, owner), entries)) }, path)
  end
end

return M
