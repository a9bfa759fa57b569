/** Any card, drawn from its fields. Its kind chooses only the icon. */

import { useRef } from "preact/hooks";

import type { Action, Card, DiffPreview } from "../../generated/protocol";
import { cardKey } from "../../shared/unsentKeys";
import { Icon } from "../controls/Icon";
import { Words } from "../controls/Words";
import { returnToComposer } from "../focus";
import { act } from "../host";
import { cardChanges, surroundings } from "../state";
import { kept } from "../unsent";
import { Actions } from "./Actions";
import { DiffCounts, PreviewView } from "./PreviewView";
import { type Answer, answerTexts, firstAnswer, isMissing, QuestionView } from "./QuestionView";
import { useFresh } from "./useFresh";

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
  editorConflict: "git-merge",
  discard: "trash",
};

const ARROW_STEPS: Record<string, number> = { ArrowUp: -1, ArrowDown: 1 };

interface CardProps {
  chatId: string;
  card: Card;
}

/** A card that moves up to another's `position` is as new under the pointer as one that opens. */
export function CardView({ chatId, card, position }: CardProps & { position: number }) {
  const form = kept<Answer[]>(() => cardKey(chatId, card.id, "answers"), []);
  const note = kept(() => cardKey(chatId, card.id, "note"), "");
  const fields = card.questions.map((question, index) => ({
    question,
    answer: form.value[index] ?? firstAnswer(question),
  }));
  const missing = fields.map(({ question, answer }) => isMissing(question, answer));
  // A card with a document is sent again as the user types in that, which surprises nobody.
  const fresh = useFresh(JSON.stringify([position, card.documentUri ?? card]));
  const element = useRef<HTMLElement>(null);
  const unanswered = missing.indexOf(true);
  const { documentUri, preview } = card;
  const isForm = fields.length > 0;
  const text = card.text && (
    <p class={isForm ? "card-text request" : "card-text"}>
      <Words text={card.text} />
    </p>
  );

  async function choose(action: Action, words: string | undefined): Promise<void> {
    const resolved = await act("zengine/card/resolve", {
      chatId,
      cardId: card.id,
      action: action.id,
      ...(words !== undefined && { text: words }),
      ...(isForm &&
        action === card.actions[0] && {
          answers: fields.map(({ question, answer }) => answerTexts(question, answer)),
        }),
    });
    if (resolved) {
      // A notice leaves the Inbox with no event.
      cardChanges.value += 1;
      returnToComposer();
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
      returnToComposer();
    } else if (event.key === "Enter" && target.closest(".question") && !event.isComposing) {
      event.preventDefault();
      advance(target, buttons[0]);
    } else if (event.key in ARROW_STEPS && target.closest(".question")) {
      // The browser's own arrows would choose each option that they pass, and skip tick boxes.
      event.preventDefault();
      const stops = [...(element.current?.querySelectorAll("input") ?? []), buttons[0]];
      stops[stops.indexOf(target) + (ARROW_STEPS[event.key] ?? 0)]?.focus();
    } else if (event.key === "ArrowUp" && target === buttons[0]) {
      [...(element.current?.querySelectorAll<HTMLElement>(".question input") ?? [])]
        .at(-1)
        ?.focus();
    } else if (!typing && !event.ctrlKey && !event.metaKey && !event.altKey) {
      buttons.find((button) => button.dataset.key === event.key)?.click();
    }
  }

  /** Enter in a form picks the option that it is on, then goes to what is unanswered, then sends. */
  function advance(target: HTMLElement, send: HTMLElement | undefined): void {
    const questions = element.current?.querySelectorAll(".question");
    const here = [...(questions ?? [])].findIndex((question) => question.contains(target));
    const picks = target.matches(
      here === unanswered ? ".option input" : "[type=radio]:not(:checked)",
    );
    const next = missing.findIndex((isOpen, index) => isOpen && !(picks && index === here));
    if (picks) {
      target.click();
    }
    if (picks && target.matches("[type=checkbox]")) {
      return;
    }
    if (next >= 0) {
      questions?.[next]?.querySelector("input")?.focus();
    } else if (picks) {
      send?.focus();
    } else {
      send?.click();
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
        <span class="grow">
          <Words text={card.title} />
        </span>
      </h2>
      {preview?.type === "diff" && <DiffHeading chatId={chatId} card={card} preview={preview} />}
      {isForm && text}
      {(preview ?? isForm) && (
        <div class="card-body">
          {preview && <PreviewView preview={preview} />}
          {fields.map(({ question, answer }, index) => (
            <QuestionView
              question={question}
              answer={answer}
              onAnswer={(given) => (form.value = fields.map((it) => it.answer).with(index, given))}
            />
          ))}
        </div>
      )}
      {!isForm && text}
      {documentUri !== undefined && (
        <button class="link" onClick={() => void act("host/openDocument", { uri: documentUri })}>
          Edit it before you answer
        </button>
      )}
      <Actions
        actions={card.actions}
        note={note}
        fresh={fresh}
        compact={card.waiting}
        incomplete={unanswered >= 0}
        onChoose={choose}
      />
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
