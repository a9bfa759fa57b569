--- All that exists before first use: the command, the <Plug> mappings and two autocommands.
--- This runs at start-up, so it requires nothing until one of them fires.

if vim.fn.has("nvim-0.11") == 0 then
  vim.notify("Z Engine needs Neovim 0.11 or later.", vim.log.levels.ERROR)
  return
end

vim.api.nvim_create_user_command("ZEngine", function(call)
  require("zengine.command").run(call)
end, {
  desc = "Z Engine",
  nargs = "*",
  range = true,
  complete = function(lead, line)
    return require("zengine.command").complete(lead, line)
  end,
})

---@param mode string
---@param name string
---@param prefix string A visual mapping needs `:`, which passes the selection as a range.
local function plug(mode, name, prefix)
  local keys = ("%sZEngine %s<CR>"):format(prefix, name)
  local options = { noremap = true, silent = true, desc = "Z Engine: " .. name }
  vim.api.nvim_set_keymap(mode, ("<Plug>(zengine-%s)"):format(name), keys, options)
end

for name in
  ([[accept add ask cancel card changes chats context decline diff effort inbox jobs keep mode
  model new next pause plan position previous resume revert rewind toggle]]):gmatch("%S+")
do
  plug("n", name, "<Cmd>")
end
plug("x", "ask", ":")
plug("x", "add", ":")

local group = vim.api.nvim_create_augroup("zengine.entry", {})

vim.api.nvim_create_autocmd({ "BufReadPost", "BufNewFile" }, {
  group = group,
  pattern = "*.zplan",
  callback = function(event)
    vim.bo[event.buf].filetype = "zplan"
  end,
})

local AUTOSTART_DELAY_MS = 200

local function autostart_soon()
  vim.defer_fn(function()
    require("zengine.server").autostart()
  end, AUTOSTART_DELAY_MS)
end

vim.api.nvim_create_autocmd("BufReadPost", { group = group, callback = autostart_soon })
if vim.v.vim_did_enter == 1 then
  autostart_soon()
end
