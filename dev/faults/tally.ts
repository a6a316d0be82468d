/** The figures of a run, in the order of its last line. */
export interface Tally {
  faults: number;
  /** In the change log, duplicates and the echoes of our own writes included. */
  events: number;
  wrongVerdicts: number;
  wrongTags: number;
  wrongIncidents: number;
  falseAllClears: number;
  lostAlerts: number;
  duplicateAlerts: number;
}

export interface Outcome {
  tally: Tally;
  hasPassed: boolean;
}

export function sumOf(tallies: readonly Tally[]): Tally {
  const sum = (figure: keyof Tally): number => tallies.reduce((total, tally) => total + tally[figure], 0);
  return {
    faults: sum('faults'),
    events: sum('events'),
    wrongVerdicts: sum('wrongVerdicts'),
    wrongTags: sum('wrongTags'),
    wrongIncidents: sum('wrongIncidents'),
    falseAllClears: sum('falseAllClears'),
    lostAlerts: sum('lostAlerts'),
    duplicateAlerts: sum('duplicateAlerts'),
  };
}

export function describeTally(tally: Tally): string {
  return Object.entries(tally)
    .map(([figure, count]) => `${count} ${figure.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`)}`)
    .join(', ');
}
