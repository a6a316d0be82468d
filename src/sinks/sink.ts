/** An output. It compares what should be out there with what is, or follows the diffs from where it left off. */
export interface Sink {
  name: string;
  /** Once per start, since the configuration may have changed. */
  start?(): Promise<void>;
  /** Delivers what is due, and returns when it next has work. */
  deliver(): Promise<number>;
  stop?(): Promise<void>;
}
