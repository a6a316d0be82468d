/** To the minute, for messages: `2027-03-31 12:00 UTC`. */
export function formatInstant(time: number): string {
  return `${new Date(time).toISOString().slice(0, 16).replace('T', ' ')} UTC`;
}

/** No catalog holds times from the early 1970s, so a number that would be one counts seconds. */
export function inMilliseconds(time: number): number {
  return Math.round(time >= 1e9 && time < 1e11 ? time * 1000 : time);
}
