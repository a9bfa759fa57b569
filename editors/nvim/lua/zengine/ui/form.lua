--- The answers to a card's questions, given one question at a time.

---@class zengine.Form
---@field questions zengine.Question[]
---@field index integer The question that is shown.
---@field chosen table<integer, boolean>[] For each question, the options that are ticked.
---@field own table<integer, string> The answers that the user typed.
local Form = {}
Form.__index = Form

---@param questions zengine.Question[]
---@return zengine.Form
function Form.new(questions)
  local chosen, own = {}, {}
  for index, question in ipairs(questions) do
    chosen[index] = vim.tbl_map(function(option)
      return vim.list_contains(question.default, option.label)
    end, question.options)
    own[index] = #question.options == 0 and question.default[1] or nil
  end
  return setmetatable({ questions = questions, index = 1, chosen = chosen, own = own }, Form)
end

---@return zengine.Question
function Form:question()
  return self.questions[self.index]
end

---@param option integer
function Form:choose(option)
  if self:question().multiSelect then
    self.chosen[self.index][option] = not self.chosen[self.index][option]
  else
    self.chosen[self.index], self.own[self.index] = { [option] = true }, nil
  end
end

---@param words string
function Form:write(words)
  self.own[self.index] = words ~= "" and words or nil
  if not self:question().multiSelect then
    self.chosen[self.index] = {}
  end
end

--- Whether the question that is shown still needs an answer.
---@return boolean
function Form:is_missing()
  local is_chosen = vim.list_contains(vim.tbl_values(self.chosen[self.index]), true)
  return not (self:question().optional or is_chosen or self.own[self.index])
end

--- Goes to a neighbouring question, if there is one.
---@param step 1|-1
---@return boolean moved
function Form:turn(step)
  local exists = self.questions[self.index + step] ~= nil
  self.index = self.index + (exists and step or 0)
  return exists
end

---@return string[][]
function Form:answers()
  local answers = {}
  for index, question in ipairs(self.questions) do
    answers[index] = {}
    for number, option in ipairs(question.options) do
      table.insert(answers[index], self.chosen[index][number] and option.label or nil)
    end
    table.insert(answers[index], self.own[index])
    if #answers[index] == 0 and #question.default > 0 then
      answers[index] = { "" }
    end
  end
  return answers
end

return Form
