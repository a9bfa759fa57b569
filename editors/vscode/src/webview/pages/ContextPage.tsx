/** The Context view: whatever sections and rows the server sends. */

import { useEffect, useLayoutEffect } from "preact/hooks";

import type { Row } from "../../generated/protocol";
import { SmallActions } from "../cards/SmallActions";
import { Words } from "../controls/Words";
import { chatId, phase, status, wantedSection } from "../state";
import { useQuery } from "../useQuery";
import { PageFrame } from "./PageFrame";

const MARGIN_PX = 10;

export function ContextPage() {
  const stale = `${status.value?.contextTokens ?? 0} ${phase.value}`;
  const { result, error, refresh } = useQuery(
    "zengine/chat/context",
    { chatId: chatId.value },
    stale,
  );
  useEffect(() => {
    const timer = result?.refreshMs ? setTimeout(refresh, result.refreshMs) : undefined;
    return () => clearTimeout(timer);
  }, [result]);
  const wanted = wantedSection.value;
  useLayoutEffect(() => {
    if (result && wanted !== undefined) {
      // `scrollIntoView` would move the frames around the page too.
      const section = document.querySelector<HTMLElement>(`section[aria-label="${wanted}"]`);
      section?.parentElement?.scrollTo({ top: section.offsetTop - MARGIN_PX });
      wantedSection.value = undefined;
    }
  }, [result, wanted]);
  return (
    <PageFrame error={error}>
      {result?.sections.map(({ title, text, rows }) => (
        <section key={title} class="view-section" aria-label={title}>
          <h2>{title}</h2>
          {text && (
            <p class="muted">
              <Words text={text} />
            </p>
          )}
          {rows.map((row) => (
            <RowView key={row.id} row={row} onChange={refresh} />
          ))}
        </section>
      ))}
    </PageFrame>
  );
}

function RowView({ row, onChange }: { row: Row; onChange: () => void }) {
  const isOnButton = row.actions.some(({ label }) => label === row.value);
  return (
    <div class="view-row" role="group" aria-label={row.label}>
      <div class="view-line">
        <span class="label">{row.label}</span>
        {!isOnButton && <span class="value">{row.value}</span>}
        <SmallActions id={row.id} actions={row.actions} onChosen={onChange} />
      </div>
      {row.share !== undefined && <progress value={row.share} aria-label={row.label} />}
      {row.detail && (
        <div class="muted">
          <Words text={row.detail} />
        </div>
      )}
    </div>
  );
}
