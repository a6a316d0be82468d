import { compareText } from '../../src/core/support/collections.ts';
import { type AspectRecord, assertionRun, deprecated } from '../harness/estate.ts';
import type { Random } from '../harness/random.ts';
import { notesOn, ownershipOf, schemaOf, urnOf } from './aspects.ts';
import { type Column, type Table, type Warehouse, addColumn } from './warehouse.ts';

/** Faults are mended as fast as they come once this share of tables has one, which blocks about a quarter of the models. */
const FAULTY_TABLES = 0.01;

/** The changes to facts that some model depends on. Half of them start or end a fault, and so change verdicts. */
export class Changes {
  readonly personal = new Set<Column>();
  readonly #failing = new Set<Table>();
  readonly #stewards = new Map<Table, number>();
  /** How to mend each table that has a fault, oldest first. */
  readonly #faults = new Map<Table, () => AspectRecord>();
  readonly #used: Column[];
  readonly #mostFaults: number;
  readonly #random: Random;

  constructor({ used, tables, hub }: Warehouse, random: Random, teams: number) {
    this.#used = used
      .filter((column) => column !== hub && column.table.team < teams)
      .sort((a, b) => compareText(urnOf(a), urnOf(b)));
    this.#mostFaults = Math.ceil(tables.filter(({ team }) => team < teams).length * FAULTY_TABLES);
    this.#random = random;
  }

  stewardOf(table: Table): number {
    return this.#stewards.get(table) ?? table.team;
  }

  resultOf(table: Table): string {
    return this.#failing.has(table) ? 'FAILURE' : 'SUCCESS';
  }

  next(): AspectRecord {
    const column = this.#random.pick(this.#used);
    const { table } = column;
    if (this.#random.chance(50)) {
      const [oldest] = this.#faults.keys();
      if (this.#faults.has(table)) return this.#mend(table);
      return oldest && this.#faults.size >= this.#mostFaults ? this.#mend(oldest) : this.#spoil(column);
    }
    if (this.#random.chance(50)) {
      this.#stewards.set(table, this.stewardOf(table) + 1);
      return ownershipOf(table, Date.now(), this.stewardOf(table));
    }
    addColumn(table, this.#random);
    return schemaOf(table, Date.now());
  }

  label(column: Column, isPersonal: boolean): AspectRecord {
    if (isPersonal) this.personal.add(column);
    else this.personal.delete(column);
    return notesOn(column.table, Date.now(), this.personal);
  }

  #spoil(column: Column): AspectRecord {
    const { table, type } = column;
    const test = table.assertion;
    const faults: ((isOn: boolean) => AspectRecord)[] = [
      (isOn) => deprecated(table.urn, isOn),
      (isOn) => this.label(column, isOn),
      (isOn) => {
        column.type = !isOn ? type : type === 'StringType' ? 'NumberType' : 'StringType';
        return schemaOf(table, Date.now());
      },
    ];
    if (test) {
      faults.push((isOn) => {
        if (isOn) this.#failing.add(table);
        else this.#failing.delete(table);
        return assertionRun(test, table.urn, this.resultOf(table), Date.now());
      });
    }
    const set = this.#random.pick(faults);
    this.#faults.set(table, () => set(false));
    return set(true);
  }

  #mend(table: Table): AspectRecord {
    const mend = this.#faults.get(table) as () => AspectRecord;
    this.#faults.delete(table);
    return mend();
  }
}
