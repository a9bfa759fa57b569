/** One question of a form: its options, and a field for an answer of the user's own. */

import { useId } from "preact/hooks";

import type { Question } from "../../generated/protocol";

export interface Answer {
  readonly chosen: readonly string[];
  readonly own: string;
}

export const NO_ANSWER: Answer = { chosen: [], own: "" };

export function answerTexts({ chosen, own }: Answer): string[] {
  return own.trim() ? [...chosen, own.trim()] : [...chosen];
}

interface QuestionProps {
  question: Question;
  answer: Answer;
  onAnswer: (answer: Answer) => void;
}

export function QuestionView({ question, answer, onAnswer }: QuestionProps) {
  const group = useId();

  function choose(label: string, checked: boolean): void {
    const others = answer.chosen.filter((chosen) => chosen !== label);
    onAnswer(
      question.multiSelect
        ? { ...answer, chosen: checked ? [...others, label] : others }
        : { chosen: [label], own: "" },
    );
  }

  return (
    <fieldset class="question">
      <legend>
        {question.header && <span class="chip">{question.header}</span>} {question.question}
      </legend>
      {question.options.map(({ label, description }) => (
        <label class="option">
          <input
            type={question.multiSelect ? "checkbox" : "radio"}
            name={group}
            checked={answer.chosen.includes(label)}
            onChange={({ currentTarget }) => choose(label, currentTarget.checked)}
          />
          <span>
            {label}
            {description && <span class="detail">{description}</span>}
          </span>
        </label>
      ))}
      <input
        class="field"
        type="text"
        aria-label={`Your own answer to: ${question.question}`}
        placeholder="Your own answer"
        value={answer.own}
        onInput={({ currentTarget }) =>
          onAnswer({ chosen: question.multiSelect ? answer.chosen : [], own: currentTarget.value })
        }
      />
    </fieldset>
  );
}
