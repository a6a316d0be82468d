import type { Role } from '../../workers/context.ts';
import type { Random } from '../harness/random.ts';

/** How often a full run has each kind of fault. A long pause outlasts the leases and Kafka's session. */
const FULL_RUN = {
  'kill gate': 1,
  'kill sinks': 1,
  'pause consumer': 4,
  'pause gate': 4,
  'pause sinks': 4,
  'long pause consumer': 1,
  'long pause gate': 1,
  'long pause sinks': 1,
  'kill at gating': 1,
  'kill at gms-read': 1,
  'kill at gms-write': 1,
  'kill at slack-accept': 2,
  'pause at gms-read': 3,
  'pause at gms-write': 2,
  'pause at slack-accept': 2,
  'long pause at gating': 1,
  'long pause at gms-read': 1,
  'long pause at slack-accept': 1,
  'gms outage': 5,
  'registry outage': 2,
  // Begins with a 'kill consumer'.
  'registry outage at schema-lookup': 1,
  'slack outage': 4,
  'mlflow outage': 2,
  'withdrawn privilege': 2,
  'partial gms answers': 2,
  'clock step consumer': 1,
  'clock step gate': 2,
  'clock step sinks': 1,
  'redis restart': 3,
  'broker restart': 1,
};

const LOSSES = ['redis wipe', 'redis rewind', 'redis wipe with all dead'] as const;

export type FaultKind =
  keyof typeof FULL_RUN | (typeof LOSSES)[number] | 'kill consumer' | 'slack outage at slack-post';

/** Faults and writes side by side, and then a comparison. */
export interface Round {
  /** Started in this order, without waiting for each other. */
  faults: FaultKind[];
  /** Started once those are over, so that no later news covers up what it does. */
  finale?: FaultKind;
  dropsEvents: boolean;
  /** One change reaches all the wide models. */
  flipsTheLake: boolean;
  writesBack: boolean;
}

export interface Plan {
  /** The roles of each process. */
  layout: Role[][];
  rounds: Round[];
  /** The longest wait between the starts of two faults. */
  longestGapMs: number;
  /** Starting is most of a process's cost. After this many starts have met an outage, the two keep apart. */
  mostFailedStarts: number;
  leastFaults: number;
  leastVerdictChanges: number;
}

const LAYOUTS: Role[][][] = [
  [['consumer', 'server'], ['consumer'], ['gate', 'sinks'], ['gate', 'sinks']],
  [['consumer', 'gate'], ['consumer', 'gate'], ['sinks', 'server'], ['sinks']],
];

export function isLoss(kind: FaultKind): boolean {
  return LOSSES.some((loss) => loss === kind);
}

export function losesState({ faults }: Round): boolean {
  return faults.some(isLoss);
}

/** A wipe, a rewind and a resync each heal earlier damage, so at least one of the four rounds has none of them. */
export function fullPlan(seed: number, random: Random): Plan {
  const startsWithoutWriteBack = seed % 3 === 0;
  const losses = random.shuffled<FaultKind[]>([['redis wipe', 'redis rewind'], ['redis wipe with all dead']]);
  const openings = startsWithoutWriteBack
    ? [...losses.slice(0, 1), ...random.shuffled([...losses.slice(1), [], []])]
    : random.shuffled([...losses, [], []]);
  // Late, since a wipe or a rewind after it reads the incomplete log again, and needs a resync too.
  const dropping = openings.length - random.between(1, 2);
  const flipping = random.shuffled([0, 1, 2, 3]).slice(0, 2);
  const rounds = openings.map((faults, i): Round => ({
    faults: [...faults],
    finale: faults.length === 0 ? 'slack outage at slack-post' : undefined,
    dropsEvents: i === dropping,
    flipsTheLake: flipping.includes(i),
    writesBack: i > 0 || !startsWithoutWriteBack,
  }));

  const kinds = Object.entries(FULL_RUN).flatMap(([kind, count]) => Array<FaultKind>(count).fill(kind as FaultKind));
  for (const kind of random.shuffled(kinds)) {
    const suitable = rounds.filter(({ writesBack }) => writesBack || !kind.endsWith('gms-write'));
    const [emptiest] = suitable.sort((a, b) => a.faults.length - b.faults.length);
    emptiest?.faults.push(kind);
  }
  return {
    layout: LAYOUTS[seed % LAYOUTS.length] ?? [],
    rounds: rounds.map((round) => ({ ...round, faults: random.shuffled(round.faults) })),
    longestGapMs: 2500,
    mostFailedStarts: 1,
    leastFaults: 60,
    leastVerdictChanges: 400,
  };
}

/** Without the faults that cost a JVM or a long wait. Each process has every role, so one kill hits them all. */
export function shortPlan(random: Random): Plan {
  const pauses: FaultKind[] = ['pause consumer', 'pause gate', 'pause sinks', 'pause at gms-write', 'clock step gate'];
  const outages: FaultKind[] = [
    'gms outage',
    'registry outage',
    'slack outage',
    'mlflow outage',
    'partial gms answers',
    'redis restart',
  ];
  return {
    layout: [
      ['consumer', 'gate', 'sinks', 'server'],
      ['consumer', 'gate', 'sinks'],
    ],
    rounds: [
      {
        faults: [...random.shuffled([...pauses, ...outages]), 'kill at slack-accept'],
        finale: 'slack outage at slack-post',
        dropsEvents: false,
        flipsTheLake: true,
        writesBack: true,
      },
      {
        faults: ['redis rewind', 'redis wipe with all dead'],
        dropsEvents: true,
        flipsTheLake: false,
        writesBack: true,
      },
    ],
    longestGapMs: 1500,
    mostFailedStarts: 0,
    leastFaults: 15,
    leastVerdictChanges: 100,
  };
}
