export type Reason = 'argument' | 'validation' | 'precondition' | 'forbidden' | 'internal';

/** GMS saying no. Rest.li and OpenAPI give the same reason different status codes. */
export class Refusal extends Error {
  readonly reason: Reason;

  constructor(reason: Reason, message: string) {
    super(message);
    this.reason = reason;
  }
}
