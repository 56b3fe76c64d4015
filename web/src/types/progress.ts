export interface Progress {
  /** The source bytes dealt with. A tensor that is read twice counts twice. With an `activity`, operations. */
  done: number;
  /** 1 for as long as the headers are read. */
  total: number;
  tensor: string;
  /** Set while the model is run on a text, such as `rounding layer 3 of 30`. */
  activity?: string;
  /** Set while the call waits for a server. A progress without it follows when the wait is over. */
  waiting?: Wait;
}

/** A pause before a request is tried again. */
export interface Wait {
  /** What went wrong, for people. */
  reason: string;
  /** Until the next try. */
  seconds: number;
}
