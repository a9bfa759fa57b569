/** The Context view: whatever sections and rows the server sends. */

import type { Row } from "../../generated/protocol";
import { Actions } from "../cards/Actions";
import { act } from "../host";
import { chatId, phase, status } from "../state";
import { useQuery } from "../useQuery";
import { PageFrame } from "./PageFrame";

export function ContextPage() {
  const stale = `${status.value?.contextTokens ?? 0} ${phase.value}`;
  const { result, error, refresh } = useQuery(
    "zengine/chat/context",
    { chatId: chatId.value },
    stale,
  );
  return (
    <PageFrame error={error}>
      {result?.sections.map(({ title, text, rows }) => (
        <section key={title} class="view-section">
          <h2>{title}</h2>
          {text && <p class="muted">{text}</p>}
          {rows.map((row) => (
            <RowView key={row.id} row={row} onChange={refresh} />
          ))}
        </section>
      ))}
    </PageFrame>
  );
}

function RowView({ row, onChange }: { row: Row; onChange: () => void }) {
  return (
    <div class="view-row">
      <div class="view-line">
        <span class="grow">{row.label}</span>
        <span class="value">{row.value}</span>
      </div>
      {row.share !== undefined && <progress value={row.share} aria-label={row.label} />}
      {row.detail && <div class="muted">{row.detail}</div>}
      <Actions
        actions={row.actions}
        onChoose={({ id }, text) =>
          act("zengine/card/resolve", {
            chatId: chatId.value,
            cardId: row.id,
            action: id,
            ...(text !== undefined && { text }),
          }).finally(onChange)
        }
      />
    </div>
  );
}
