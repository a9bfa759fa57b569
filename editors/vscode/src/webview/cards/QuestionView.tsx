/** One question of a form: its options, and a field for an answer of the user's own. */

import { useId } from "preact/hooks";

import type { Question } from "../../generated/protocol";

export interface Answer {
  readonly chosen: readonly string[];
  readonly own: string;
}

export function firstAnswer(question: Question): Answer {
  return question.options.length > 0
    ? { chosen: question.default, own: "" }
    : { chosen: [], own: question.default[0] ?? "" };
}

export function isMissing(question: Question, { chosen, own }: Answer): boolean {
  return !question.optional && chosen.length === 0 && !own.trim();
}

export function answerTexts(question: Question, { chosen, own }: Answer): string[] {
  const texts = own.trim() ? [...chosen, own.trim()] : [...chosen];
  return texts.length === 0 && question.default.length > 0 ? [""] : texts;
}

interface QuestionProps {
  question: Question;
  answer: Answer;
  onAnswer: (answer: Answer) => void;
}

export function QuestionView({ question, answer, onAnswer }: QuestionProps) {
  const group = useId();
  const isOpen = question.options.length === 0;
  const mayBeCleared = question.optional && !question.multiSelect && question.default.length === 0;

  function choose(label: string, checked: boolean): void {
    const others = answer.chosen.filter((chosen) => chosen !== label);
    onAnswer(
      question.multiSelect
        ? { ...answer, chosen: checked ? [...others, label] : others }
        : { chosen: checked ? [label] : [], own: "" },
    );
  }

  return (
    <fieldset class="question">
      <legend>
        {question.header && <span class="chip">{question.header}</span>} {question.question}
        {question.optional && question.default.length === 0 && (
          <span class="optional"> (optional)</span>
        )}
      </legend>
      {question.options.map(({ label, description }) => (
        <label class="option">
          <input
            type={question.multiSelect ? "checkbox" : "radio"}
            name={group}
            checked={answer.chosen.includes(label)}
            onChange={({ currentTarget }) => choose(label, currentTarget.checked)}
            onClick={() => mayBeCleared && answer.chosen.includes(label) && choose(label, false)}
          />
          <span>
            {label}
            {description && <span class="detail">{description}</span>}
          </span>
        </label>
      ))}
      {!question.optionsOnly && (
        <input
          class="field"
          type="text"
          aria-label={isOpen ? question.question : `Your own answer to: ${question.question}`}
          placeholder={question.placeholder ?? (isOpen ? "" : "Your own answer")}
          value={answer.own}
          onInput={({ currentTarget }) =>
            onAnswer({
              chosen: question.multiSelect ? answer.chosen : [],
              own: currentTarget.value,
            })
          }
        />
      )}
    </fieldset>
  );
}
