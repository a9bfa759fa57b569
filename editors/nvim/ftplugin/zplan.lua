-- A model wrote most of a plan, and its words must never set options.
vim.bo.modeline = false
-- One step is one line, however long.
vim.bo.textwidth = 0
vim.bo.commentstring = "// %s"
vim.b.undo_ftplugin = "setlocal modeline< textwidth< commentstring<"
