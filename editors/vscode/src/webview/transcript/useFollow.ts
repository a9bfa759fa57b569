/** Keeps a scrolling list at its end as it grows, until the user scrolls away from there. */

import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

const NEAR_END_PX = 8;

export function useFollow(scroller: RefObject<HTMLElement | null>) {
  const [following, setFollowing] = useState(true);
  // The observer needs the value of this instant, which state has only after the next render.
  const follows = useRef(true);

  function follow(wanted: boolean): void {
    follows.current = wanted;
    setFollowing(wanted);
  }

  function toEnd(): void {
    follow(true);
    scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  }

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element?.firstElementChild) {
      return undefined;
    }
    const observer = new ResizeObserver(() => follows.current && toEnd());
    observer.observe(element);
    observer.observe(element.firstElementChild);

    let lastTop = 0;
    element.addEventListener("scroll", () => {
      const { scrollTop, scrollHeight, clientHeight } = element;
      if (scrollHeight - scrollTop - clientHeight < NEAR_END_PX) {
        follow(true);
      } else if (scrollTop < lastTop) {
        follow(false);
      }
      lastTop = scrollTop;
    });
    return () => observer.disconnect();
  }, []);

  return { following, toEnd };
}
