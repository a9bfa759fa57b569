/** A codicon. With a label it is an image, and without one it is decoration. */
export function Icon({ name, label }: { name: string; label?: string }) {
  const spin = name === "loading" ? " codicon-modifier-spin" : "";
  return (
    <i
      class={`codicon codicon-${name}${spin}`}
      role="img"
      aria-label={label}
      aria-hidden={label === undefined}
      title={label}
    />
  );
}
