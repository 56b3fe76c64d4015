import { useEffect, useMemo } from "preact/hooks";

/** An address for the file, for as long as the component has it. A download that has begun does not need it. */
export function useDownloadUrl(file: File | undefined): string | undefined {
  const url = useMemo(() => file && URL.createObjectURL(file), [file]);
  useEffect(
    () => () => {
      if (url) URL.revokeObjectURL(url);
    },
    [url],
  );
  return url;
}
