--- The subcommands that write a message, and that steer or answer a running turn.

local actions = require("zengine.ui.actions")
local attachments = require("zengine.ui.attachments")
local card = require("zengine.ui.card")
local chat_state = require("zengine.chat")
local chats = require("zengine.chats")
local documents = require("zengine.ui.documents")
local layout = require("zengine.ui.layout")
local notify = require("zengine.notify")
local panel = require("zengine.ui.panel")
local prompt = require("zengine.ui.prompt")
local review = require("zengine.ui.review")

--- Lines of a file go as an attachment. Those of any other buffer, such as a terminal, are quoted.
---@param call zengine.Call
---@return zengine.Message
local function message_of(call)
  local selection = call.range and attachments.of_buffer(call.range)
  if selection or not call.range then
    return { text = call.text, attachments = { selection } }
  end
  local lines = vim.api.nvim_buf_get_lines(0, call.range[1] - 1, call.range[2], true)
  local quoted = ("```\n%s\n```\n"):format(table.concat(lines, "\n"))
  return { text = quoted .. call.text, attachments = {} }
end

--- Without text, the cursor goes to the prompt.
---@param method "zengine/chat/submit"|"zengine/chat/interrupt"
---@return zengine.Subcommand
local function sender(method)
  return {
    run = function(call)
      if call.text == "" then
        prompt.draft:put(message_of(call))
        panel.write()
      else
        panel.send(method, message_of(call))
      end
    end,
  }
end

---@param name string
---@param complete? string[]
---@return zengine.Subcommand
local function slash_command(name, complete)
  return {
    complete = complete,
    run = function(call)
      local text = vim.trim(("/%s %s"):format(name, call.text))
      panel.send("zengine/chat/submit", { text = text, attachments = {} })
    end,
  }
end

---@param run fun(chat: zengine.Chat, card: zengine.Card, call: zengine.Call)
---@return zengine.Subcommand
local function on_card(run)
  return {
    run = function(call)
      local chat = chats.current
      local first = chat and chat_state.first_card(chat)
      if chat and first then
        run(chat, first, call)
      else
        notify.info("No card is open in this chat.")
      end
    end,
  }
end

---@param chat zengine.Chat
---@param open zengine.Card
---@param action zengine.Action
---@param text string
local function answer(chat, open, action, text)
  local note = text ~= "" and text or nil
  actions.resolve({ chatId = chat.id, cardId = open.id, action = action.id, text = note })
end

---@param attachment? zengine.Attachment
local function attach(attachment)
  if attachment then
    prompt.draft:put({ text = "", attachments = { attachment } })
    notify.info(("Attached %s."):format(attachments.label(attachment)))
  end
end

---@param method zengine.ClientMethod
---@return zengine.Subcommand
local function on_turn(method)
  return {
    run = function()
      if chats.current and chats.current.status.phase ~= "idle" then
        chats.request(method)
      else
        notify.info("No turn is running.")
      end
    end,
  }
end

---@type table<string, zengine.Subcommand>
return {
  ask = sender("zengine/chat/submit"),
  steer = sender("zengine/chat/submit"),
  interrupt = sender("zengine/chat/interrupt"),
  cancel = on_turn("zengine/chat/cancel"),
  toggle = { run = panel.toggle },

  add = {
    complete = "file",
    run = function(call)
      if call.text ~= "" then
        attach(attachments.of_path(call.text))
        return
      end
      local window = layout.part_of(vim.api.nvim_get_current_win()) and layout.code_window() or 0
      local attachment = vim.api.nvim_win_call(window, function()
        return attachments.of_buffer(window == 0 and call.range or nil)
      end)
      if not attachment then
        notify.warn("This buffer is not a file. Quote its lines with :{range}ZEngine ask.")
      end
      attach(attachment)
    end,
  },
  paste = {
    run = function()
      attach(attachments.of_clipboard())
    end,
  },

  pause = on_turn("zengine/plan/pause"),
  resume = {
    run = function()
      chats.with_current(function(chat)
        documents.resume(chat.id, chat.status.planUri)
      end)
    end,
  },
  plan = {
    run = function(call)
      local chat = chats.current
      if call.text == "" and chat and chat.status.planUri then
        documents.show_plan(chat.id, chat.status.planUri, true)
      else
        slash_command("plan").run(call)
      end
    end,
    complete = { "pause", "review" },
  },
  draft = slash_command("draft", { "clear" }),
  review = slash_command("review"),
  changes = slash_command("changes", { "last" }),
  apply = slash_command("apply", { "both", "anyway", "undo" }),
  discard = slash_command("discard", { "anyway", "undo" }),
  rewind = {
    complete = { "code", "chat", "both", "undo" },
    run = function(call)
      slash_command("rewind").run(call)
      -- With no scope a card asks for one, and it takes the cursor only from the panel.
      if not call.text:match("%a") then
        vim.api.nvim_set_current_win(layout.window("prompt") --[[@as integer]])
      end
    end,
  },

  card = on_card(function()
    panel.open()
    card.enter()
  end),
  accept = on_card(function(chat, open, call)
    -- Nothing is approved unseen, and a form is not sent empty.
    if card.is_seen(open) and (#open.questions == 0 or call.text ~= "") then
      answer(chat, open, open.actions[1], call.text)
    else
      panel.open()
      card.enter()
    end
  end),
  decline = on_card(function(chat, open, call)
    answer(chat, open, open.actions[#open.actions], call.text)
  end),
  diff = on_card(review.open),
}
