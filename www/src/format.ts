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
