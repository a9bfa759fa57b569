/** The conversation. Only its end is drawn at first, and earlier rows as they are scrolled to. */

import { useEffect, useMemo, useRef, useState } from "preact/hooks";

import { IconButton } from "../controls/buttons";
import { Icon } from "../controls/Icon";
import { busy, items, phase, status } from "../state";
import { ItemView } from "./ItemView";
import { type Row, toRows } from "./rows";
import { useFollow } from "./useFollow";
import { Welcome } from "./Welcome";
import { WorkView } from "./WorkView";

const PAGE_ROWS = 40;
const LOAD_AHEAD_PX = 600;

export function Transcript() {
  const rows = toRows(items.value);
  const lastPage = Math.max(rows.length - PAGE_ROWS, 0);
  // By id, as the earlier items of a long chat arrive after its end.
  const [firstId, setFirstId] = useState(rows[lastPage]?.items[0].id);
  const first = rows.findLastIndex((row) => row.items[0].id === firstId);
  const start = first < 0 ? lastPage : Math.min(first, lastPage);
  const setFirst = (index: number): void => setFirstId(rows[index]?.items[0].id);
  const scroller = useRef<HTMLDivElement>(null);
  const { following, toEnd } = useFollow(scroller);

  const lastSent = items.value.findLast((item) => item.kind === "user")?.id;
  useEffect(() => {
    toEnd();
    setFirst(lastPage);
  }, [lastSent]);

  function showEarlier(): void {
    // The browser holds the visible rows still as others are added above, but not at the very top.
    scroller.current?.scrollBy({ top: scroller.current.scrollTop === 0 ? 1 : 0 });
    setFirst(Math.max(start - PAGE_ROWS, 0));
  }

  return (
    <div class="transcript-frame">
      <div
        ref={scroller}
        class="transcript"
        role="log"
        aria-label="Conversation"
        aria-busy={phase.value === "working"}
        onScroll={({ currentTarget }) => {
          if (start > 0 && !following && currentTarget.scrollTop < LOAD_AHEAD_PX) {
            showEarlier();
          }
        }}
      >
        <div class="rows">
          {start > 0 && (
            <button class="link earlier" onClick={showEarlier}>
              Show earlier messages
            </button>
          )}
          {rows.length === 0 && <Welcome />}
          {rows.slice(start).map((row) => (
            <RowView key={row.items[0].id} row={row} live={busy.value && row === rows.at(-1)} />
          ))}
          {phase.value === "working" && (
            <div class="activity">
              <Icon name="loading" /> {status.value?.activity ?? "Working"}
            </div>
          )}
        </div>
      </div>
      {!following && (
        <div class="to-end">
          <IconButton icon="arrow-down" label="Go to the latest" onClick={toEnd} />
        </div>
      )}
    </div>
  );
}

function RowView({ row, live }: { row: Row; live: boolean }) {
  const kept = useRef(row);
  const before = kept.current.items;
  if (before.length !== row.items.length || before.some((item, at) => item !== row.items[at])) {
    kept.current = row;
  }
  return useMemo(() => {
    if (row.kind === "work") {
      return <WorkView items={row.items} live={live} />;
    }
    return (
      <div class={row.kind}>
        {row.items.map((item) => (
          <ItemView key={item.id} item={item} />
        ))}
      </div>
    );
  }, [kept.current, live]);
}
