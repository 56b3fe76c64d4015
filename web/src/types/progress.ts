export interface Progress {
  /** The source bytes dealt with. A tensor that is read twice counts twice. */
  done: number;
  total: number;
  tensor: string;
}
