/** Names a finding or gap of one model, in a URL for one. It outlasts changes of message, severity and waiver. */
export function remarkKey({ rule, kind, subject }: { rule: string; kind: string; subject: string }): string {
  return `${rule}/${kind}/${subject}`;
}
