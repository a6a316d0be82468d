import { typeNameIn } from './model/urn.ts';
import { Refusal } from './refusal.ts';

/** What callers may not read. */
export interface Denials {
  urns?: string[];
  types?: string[];
  eventFeed?: boolean;
}

export class Privileges {
  denied: Denials = {};

  /** One forbidden entity fails the whole call, and the refusal does not say which. */
  checkEntities(urns: string[]): void {
    for (const urn of urns) {
      if (this.denied.urns?.includes(urn)) throw unauthorized();
      this.checkType(typeNameIn(urn) ?? '');
    }
  }

  checkType(type: string): void {
    if (this.denied.types?.includes(type)) throw unauthorized();
  }
}

function unauthorized(): Refusal {
  return new Refusal('forbidden', 'User is unauthorized to READ entities.');
}
