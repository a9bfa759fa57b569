/**
 * Draws Markdown as elements, never as HTML, so that what a model or a tool wrote stays text.
 * An image is never loaded, and a link leads only to the web or to a file.
 */

import type { Token } from "markdown-it";
import { type ComponentChild, type ComponentChildren, Fragment, h } from "preact";
import { useMemo } from "preact/hooks";

import { act } from "../host";
import { type Block, parseBlocks } from "./blocks";
import { CodeBlock } from "./CodeBlock";
import { type Place, placeInCode, placeOf, splitAtPlaces } from "./paths";

export function Markdown({ text }: { text: string }) {
  const blocks = useMemo(() => parseBlocks(text), [text]);
  return (
    <div class="markdown">
      {blocks.map((block, index) => (
        <BlockView key={index} block={block} />
      ))}
    </div>
  );
}

function BlockView({ block }: { block: Block }) {
  return useMemo(() => <Fragment>{draw(block.tokens)}</Fragment>, [block.source]);
}

function draw(tokens: readonly Token[]): ComponentChild[] {
  const outermost: ComponentChild[] = [];
  const open: { token: Token; children: ComponentChild[] }[] = [];
  const add = (child: ComponentChild) => (open.at(-1)?.children ?? outermost).push(child);
  for (const token of tokens) {
    if (token.nesting === 1) {
      open.push({ token, children: [] });
    } else if (token.nesting === 0) {
      const inLink = open.some((outer) => outer.token.type === "link_open");
      add(leaf(token, inLink));
    } else {
      const closed = open.pop();
      add(closed && container(closed.token, closed.children));
    }
  }
  return outermost;
}

function container(token: Token, children: ComponentChild[]): ComponentChild {
  if (token.hidden) {
    return children;
  }
  switch (token.type) {
    case "link_open":
      return <Link target={attribute(token, "href")}>{children}</Link>;
    case "ordered_list_open":
      return <ol start={Number(attribute(token, "start") || 1)}>{children}</ol>;
    case "table_open":
      return (
        <div class="table">
          <table>{children}</table>
        </div>
      );
    default:
      // The parser chooses the tag, and the only style that it sets is a column's alignment.
      return h(token.tag, { style: attribute(token, "style") || undefined }, children);
  }
}

function leaf(token: Token, inLink: boolean): ComponentChild {
  switch (token.type) {
    case "inline":
      return draw(token.children ?? []);
    case "text":
      return inLink
        ? token.content
        : splitAtPlaces(token.content).map(({ text, place }) => linked(text, place));
    case "code_inline":
      return linked(<code>{token.content}</code>, inLink ? undefined : placeInCode(token.content));
    case "fence":
    case "code_block":
      return <CodeBlock code={token.content.replace(/\n$/, "")} language={token.info} />;
    case "image":
      return `[image: ${token.content || attribute(token, "src")}]`;
    case "softbreak":
    case "hardbreak":
      return <br />;
    case "hr":
      return <hr />;
    default:
      return token.content;
  }
}

function Link({ target, children }: { target: string; children: ComponentChildren }) {
  if (/^https?:\/\//i.test(target)) {
    return (
      <a href={target} title={target}>
        {children}
      </a>
    );
  }
  return <>{linked(children, placeOf(target))}</>;
}

function linked(content: ComponentChildren, place: Place | undefined): ComponentChildren {
  if (!place) {
    return content;
  }
  const open = (): void => void act("host/openPath", place);
  return (
    <span
      class="link"
      role="link"
      tabIndex={0}
      title={`Open ${place.path}`}
      onClick={open}
      onKeyDown={({ key }) => key === "Enter" && open()}
    >
      {content}
    </span>
  );
}

function attribute(token: Token, name: string): string {
  return String(token.attrGet(name) ?? "");
}
