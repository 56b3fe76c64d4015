import type { VNode } from "preact";
import { useRef } from "preact/hooks";

interface Props {
  id: string;
  isForFolder?: boolean;
  onFiles: (files: File[]) => void;
  /** For a folder that brought no files. */
  onNone?: () => void;
  children: string;
}

export function FileButton({ id, isForFolder, onFiles, onNone, children }: Props): VNode {
  const input = useRef<HTMLInputElement>(null);
  const onChange = ({ currentTarget }: { currentTarget: HTMLInputElement }): void => {
    const files = [...(currentTarget.files ?? [])];
    // So that choosing the same file again is a change.
    currentTarget.value = "";
    if (files.length > 0) onFiles(files);
    else onNone?.();
  };
  return (
    <>
      <button type="button" onClick={() => input.current?.click()}>
        {children}
      </button>
      <input
        ref={input}
        id={id}
        type="file"
        hidden
        onChange={onChange}
        // Chromium reports a folder in which it sees no files as a dialog that was closed.
        {...(isForFolder ? { webkitdirectory: true, onCancel: onChange } : { multiple: true })}
      />
    </>
  );
}
