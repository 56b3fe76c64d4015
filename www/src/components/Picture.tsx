import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

import { useModule } from "../hooks/useModule.js";
import type * as Plots from "../plots/index.js";

interface Props {
  /** What it shows, for those who cannot see it. */
  label: string;
  draw: (plots: typeof Plots, width: number) => Element;
  inputs: unknown[];
}

/** Draws at its own width. The plotting library is loaded when the first picture needs it. */
export function Picture({ label, draw, inputs }: Props): VNode {
  const frame = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  const { value: plots, error } = useModule(() => import("../plots/index.js"));
  useEffect(() => {
    const observer = new ResizeObserver(([entry]) => {
      setWidth(Math.floor(entry?.contentRect.width ?? 0));
    });
    if (frame.current) observer.observe(frame.current);
    return () => {
      observer.disconnect();
    };
  }, []);
  useEffect(() => {
    if (!plots || width === 0) return;
    const picture = draw(plots, width);
    picture.ariaHidden = "true";
    frame.current?.replaceChildren(picture);
  }, [plots, width, ...inputs]);
  if (error) return <p class="waiting">No picture: the code that draws it did not load.</p>;
  return <div class="picture" ref={frame} role="img" aria-label={label} />;
}
