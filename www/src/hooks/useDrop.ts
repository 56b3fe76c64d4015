import { useEffect, useRef, useState } from "preact/hooks";

import { type Choose, fromDrop } from "../model.js";

/** The whole page takes a drop. Returns whether files are being held over it. */
export function useDrop(onChoose: ((choose: Choose) => void) | undefined): boolean {
  const [isOver, setOver] = useState(false);
  const latest = useRef(onChoose);
  latest.current = onChoose;
  useEffect(() => {
    document.ondragover = (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      setOver(Boolean(latest.current));
    };
    document.ondragleave = () => {
      setOver(false);
    };
    document.ondrop = (event) => {
      const items = [...(event.dataTransfer?.items ?? [])].filter((item) => item.kind === "file");
      if (items.length === 0) return;
      event.preventDefault();
      setOver(false);
      // The items can only be read during this event.
      const chosen = latest.current && fromDrop(items);
      if (chosen) latest.current?.(() => chosen);
    };
  }, []);
  return isOver;
}
