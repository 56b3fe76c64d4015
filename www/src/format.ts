const UNITS = ["bytes", "kB", "MB", "GB", "TB"];

export function bytes(count: number): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(count, 1)) / 3), UNITS.length - 1);
  const digits = (count / 1000 ** power).toLocaleString("en", { maximumSignificantDigits: 3 });
  return `${digits} ${UNITS[power] ?? ""}`;
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function percent(part: number, whole: number): string {
  return `${Math.round((100 * part) / Math.max(whole, 1))}%`;
}

export function decibels(snr: number | null): string {
  return snr === null ? "exact" : `${snr.toFixed(1)} dB`;
}

export function compact(count: number): string {
  return count.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
}

export function duration(seconds: number): string {
  if (seconds < 90) return `${seconds.toFixed(seconds < 1 ? 2 : seconds < 10 ? 1 : 0)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** For an estimate. */
export function roughDuration(seconds: number): string {
  return duration(Math.max(10, Number(seconds.toPrecision(seconds < 90 ? 1 : 2))));
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : "Something went wrong.";
}

/** An option's key, such as `blockSize`, as it is said. */
export function words(key: string): string {
  return key.replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`);
}
