/** How full the model's context is, and what the chat has cost. It leads to the Context view. */

import { page, status } from "../state";

const NEARLY_FULL_PERCENT = 80;
const compact = new Intl.NumberFormat("en", { notation: "compact" });

export function Meter() {
  const { contextTokens = 0, contextWindow, cost } = status.value ?? {};
  const percent = contextWindow ? Math.round((100 * contextTokens) / contextWindow) : undefined;
  const limit = contextWindow ? ` of ${compact.format(contextWindow)}` : "";
  const description = `Context: ${compact.format(contextTokens)}${limit} tokens`;
  return (
    <button
      class="meter"
      title={description}
      aria-label={description}
      onClick={() => (page.value = "context")}
    >
      {percent === undefined ? (
        `${compact.format(contextTokens)} tokens`
      ) : (
        <>
          <svg viewBox="0 0 16 16" class={percent >= NEARLY_FULL_PERCENT ? "tone-warning" : ""}>
            <circle cx="8" cy="8" r="6" opacity="0.3" />
            <circle cx="8" cy="8" r="6" pathLength="100" stroke-dasharray={`${percent} 100`} />
          </svg>
          {percent}%
        </>
      )}
      {cost && ` · ${cost}`}
    </button>
  );
}
