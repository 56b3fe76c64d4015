import type { Engine, Progress, Report } from "fewbits";
import { useEffect, useRef, useState } from "preact/hooks";

import type { Chosen } from "../model.js";
import { type Recipe, toOptions } from "../recipe.js";

export interface Running {
  progress: Progress;
  seconds: number;
}

export interface Finished {
  recipe: Recipe;
  report: Report;
  seconds: number;
  file: File;
  /** Whether the user picked the file, so that there is nothing to download. */
  isSaved: boolean;
}

export interface Job {
  running?: Running;
  finished?: Finished;
  error?: unknown;
  start: (recipe: Recipe, output?: FileSystemFileHandle) => void;
  cancel: () => void;
  /** The browser may read a download for minutes, so that file stays until the page has been closed. */
  pinResult: () => void;
}

export function useJob(engine: Engine, { source, hub }: Chosen): Job {
  const [state, setState] = useState<Pick<Job, "running" | "finished" | "error">>({});
  const controller = useRef<AbortController>(undefined);
  const temporary = useRef<File>(undefined);
  const cancel = (): void => controller.current?.abort();
  const discard = async (): Promise<void> => {
    if (temporary.current) await engine.release(temporary.current);
  };
  useEffect(
    () => () => {
      cancel();
      void discard();
    },
    [],
  );

  const run = async (
    recipe: Recipe,
    output: FileSystemFileHandle | undefined,
    signal: AbortSignal,
  ): Promise<Finished> => {
    const start = performance.now();
    const onProgress = (progress: Progress): void => {
      setState({ running: { progress, seconds: (performance.now() - start) / 1000 } });
    };
    onProgress({ done: 0, total: 1, tensor: "" });
    await discard();
    const { file, ...report } = await engine.quantizeModel(source, {
      ...toOptions(recipe),
      ...hub,
      output,
      signal,
      onProgress,
    });
    temporary.current = file;
    const seconds = (performance.now() - start) / 1000;
    const result = file ?? (await output?.getFile());
    if (!result) throw new Error("the result is missing");
    return { recipe, report, seconds, file: result, isSaved: !file };
  };

  return {
    ...state,
    cancel,
    pinResult: () => (temporary.current = undefined),
    start(recipe, output) {
      const { signal } = (controller.current = new AbortController());
      run(recipe, output, signal).then(
        (finished) => {
          setState({ finished });
        },
        (error: unknown) => {
          setState(signal.aborted ? {} : { error });
        },
      );
    },
  };
}
