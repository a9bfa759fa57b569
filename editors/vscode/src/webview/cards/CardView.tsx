/** Any card, drawn from its fields. Its kind chooses only the icon. */

import { useRef, useState } from "preact/hooks";

import type { Action, Card, DiffPreview } from "../../generated/protocol";
import { Icon } from "../controls/Icon";
import { focusComposer } from "../focus";
import { act } from "../host";
import { cardChanges, surroundings } from "../state";
import { Actions } from "./Actions";
import { DiffCounts, PreviewView } from "./PreviewView";
import { type Answer, answerTexts, NO_ANSWER, QuestionView } from "./QuestionView";

const ICONS: Record<string, string> = {
  approval: "shield",
  lateStep: "warning",
  question: "question",
  proposal: "checklist",
  continue: "debug-continue",
  trust: "workspace-trusted",
  notice: "bell",
  rewindTurn: "history",
  rewindScope: "history",
  rewindConflict: "git-merge",
  discard: "trash",
};

interface CardProps {
  chatId: string;
  card: Card;
}

export function CardView({ chatId, card }: CardProps) {
  const [answers, setAnswers] = useState<Answer[]>(card.questions.map(() => NO_ANSWER));
  const element = useRef<HTMLElement>(null);
  const unanswered = answers.findIndex((answer) => answerTexts(answer).length === 0);
  const { documentUri, preview } = card;

  async function choose(action: Action, text: string | undefined): Promise<void> {
    const isForm = card.questions.length > 0 && action === card.actions[0];
    const resolved = await act("zengine/card/resolve", {
      chatId,
      cardId: card.id,
      action: action.id,
      ...(text !== undefined && { text }),
      ...(isForm && { answers: answers.map(answerTexts) }),
    });
    if (resolved) {
      // A notice leaves the Inbox with no event.
      cardChanges.value += 1;
      focusComposer();
    }
  }

  function onKeyDown(event: KeyboardEvent): void {
    const target = event.target as HTMLElement;
    const typing = target.matches("input[type=text]");
    const buttons = [...(element.current?.querySelectorAll<HTMLElement>(".actions button") ?? [])];
    if (event.repeat && !typing && event.key !== "Tab" && !event.key.startsWith("Arrow")) {
      // A key that is still held from the composer must not answer.
      event.preventDefault();
    } else if (event.key === "Escape") {
      focusComposer();
    } else if (event.key === "Enter" && target.closest(".question") && !event.isComposing) {
      event.preventDefault();
      advance(target, buttons[0]);
    } else if (!typing && !event.ctrlKey && !event.metaKey && !event.altKey) {
      buttons.find((button) => button.dataset.key === event.key)?.click();
    }
  }

  /** Enter in a form picks the option that it is on, then goes to what is unanswered, then sends. */
  function advance(target: HTMLElement, send: HTMLElement | undefined): void {
    const questions = element.current?.querySelectorAll(".question");
    if (unanswered < 0) {
      send?.click();
    } else if (!questions?.[unanswered]?.contains(target)) {
      questions?.[unanswered]?.querySelector("input")?.focus();
    } else if (target.matches("[type=radio], [type=checkbox]")) {
      target.click();
    }
  }

  return (
    <section
      ref={element}
      class={card.waiting ? "card waiting" : "card"}
      aria-label={card.title}
      tabIndex={-1}
      onKeyDown={onKeyDown}
    >
      <h2>
        <Icon name={ICONS[card.kind] ?? "lightbulb"} />
        <span class="grow">{card.title}</span>
      </h2>
      {card.text && <p class="card-text">{card.text}</p>}
      {preview?.type === "diff" && <DiffHeading chatId={chatId} card={card} preview={preview} />}
      {(preview ?? card.questions.length > 0) && (
        <div class="card-body">
          {preview && <PreviewView preview={preview} />}
          {card.questions.map((question, index) => (
            <QuestionView
              question={question}
              answer={answers[index] ?? NO_ANSWER}
              onAnswer={(answer) => setAnswers(answers.with(index, answer))}
            />
          ))}
        </div>
      )}
      {documentUri !== undefined && (
        <button class="link" onClick={() => void act("host/openDocument", { uri: documentUri })}>
          Edit it before you answer
        </button>
      )}
      <Actions actions={card.actions} incomplete={unanswered >= 0} onChoose={choose} />
    </section>
  );
}

function DiffHeading({ chatId, card, preview }: CardProps & { preview: DiffPreview }) {
  const choice = surroundings.value.hunkChoices.find(
    (candidate) => candidate.chatId === chatId && candidate.cardId === card.id,
  );
  return (
    <>
      <div class="diff-heading">
        <span class="path" title={preview.path}>
          {preview.path}
        </span>
        <DiffCounts preview={preview} />
        <button
          class="link"
          onClick={() => void act("host/reviewDiff", { chatId, cardId: card.id })}
        >
          Open diff
        </button>
      </div>
      {choice && choice.accepted < choice.total && (
        <p class="tone-warning">
          {choice.accepted} of {choice.total} changes will be applied.
        </p>
      )}
    </>
  );
}
