--- The highlight groups. Each is a default link, so a colour scheme or the user can replace it.

local M = {}

local LINKS = {
  ZEngineAccent = "DiagnosticInfo",
  ZEngineAdded = "Added",
  ZEngineAddedLine = "DiffAdd",
  ZEngineButton = "Comment",
  ZEngineChip = "Pmenu",
  ZEngineChosen = "DiagnosticOk",
  ZEngineCode = "CursorLine",
  ZEngineComment = "DiagnosticInfo",
  ZEngineError = "DiagnosticError",
  ZEngineGood = "DiagnosticOk",
  ZEngineHeader = "CursorLine",
  ZEngineKey = "Special",
  ZEngineMuted = "Comment",
  ZEnginePath = "Directory",
  ZEngineRemoved = "Removed",
  ZEngineRemovedLine = "DiffDelete",
  ZEngineStruck = "@markup.strikethrough",
  ZEngineTitle = "Title",
  ZEngineUser = "@markup.strong",
  ZEngineWarning = "DiagnosticWarn",
}

local TONES = { good = "ZEngineGood", warning = "ZEngineWarning", error = "ZEngineError" }

---@param tone? zengine.Tone
---@return string
function M.of_tone(tone)
  return TONES[tone] or "ZEngineMuted"
end

--- Default links outlive `:colorscheme`.
function M.define()
  for group, link in pairs(LINKS) do
    vim.api.nvim_set_hl(0, group, { link = link, default = true })
  end
end

return M
