--- Completion of `/` and `@` in the prompt. The server decides what fits, and in what order.

local chats = require("zengine.chats")
local text = require("zengine.text")

local M = {}

--- The text for which completions were last asked.
---@type string?
local asked

---@return string
local function text_to_cursor()
  local row, column = unpack(vim.api.nvim_win_get_cursor(0))
  return table.concat(vim.api.nvim_buf_get_text(0, 0, 0, row - 1, column, {}), "\n")
end

---@return boolean
local function has_selection()
  return vim.fn.pumvisible() == 1 and vim.fn.complete_info({ "selected" }).selected ~= -1
end

---@param buffer integer
local function offer(buffer)
  local typed = text_to_cursor()
  if typed == asked or has_selection() then
    return
  end
  asked = typed
  if not (typed:match("^/[^\n]*$") or typed:match("@%S*$") or vim.fn.pumvisible() == 1) then
    return
  end
  ---@param found zengine.Completions
  local function show(found)
    local is_typing = vim.api.nvim_get_current_buf() == buffer and vim.fn.mode() == "i"
    if not is_typing or text_to_cursor() ~= typed or has_selection() then
      return
    end
    local matches = vim.tbl_map(function(completion)
      return {
        word = text.one_line(completion.insert),
        abbr = text.one_line(completion.label),
        menu = text.truncate(completion.detail or "", 48),
        -- Keeps Neovim from filtering what the server matched loosely.
        equal = 1,
      }
    end, found.completions)
    if #matches > 0 or vim.fn.pumvisible() == 1 then
      vim.fn.complete(vim.fn.col(".") - #found.replace, matches)
    end
  end
  -- A failure here would only interrupt the typing. Sending the message reports it.
  chats.request("zengine/chat/complete", { text = typed }, show, function() end)
end

--- Takes the selected completion, if there is one.
---@return boolean accepted
function M.accept()
  if not has_selection() then
    return false
  end
  vim.api.nvim_feedkeys(vim.keycode("<C-y>"), "in", false)
  return true
end

---@param buffer integer
function M.attach(buffer)
  vim.bo[buffer].completeopt = "menuone,noselect"
  -- Read by blink.cmp and mini.completion, whose menus would cover this one.
  vim.b[buffer].completion = false
  vim.b[buffer].minicompletion_disable = true
  vim.api.nvim_create_autocmd({ "TextChangedI", "TextChangedP" }, {
    buffer = buffer,
    callback = function()
      offer(buffer)
    end,
  })
  for key, in_menu in pairs({ ["<Tab>"] = "<C-n>", ["<S-Tab>"] = "<C-p>" }) do
    vim.keymap.set("i", key, function()
      return vim.fn.pumvisible() == 1 and in_menu or key
    end, { buffer = buffer, expr = true })
  end
end

return M
