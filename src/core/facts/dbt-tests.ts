/** What dbt's connector records of a test, on the assertion that it makes for one of the nodes that the test reads. */
interface DbtTest {
  name?: string;
  /** The test's arguments, as written in the project. */
  parameters: Record<string, string | undefined>;
  /** The node's unique id, or failing that its table's name. */
  node: string;
}

/**
 * Whether the node is only the parent in a `relationships` test. The connector hangs the test on both tables, but
 * the rows that fail it are the child's.
 */
export function isParentInTest({ name = '', parameters: { to, field, model }, node }: DbtTest): boolean {
  const id = node.toLowerCase().replace(/\.v\d[\d.]*$/, '');
  const table = id.slice(id.lastIndexOf('.') + 1);
  if (to !== undefined && field !== undefined && model !== undefined) {
    const names = (reference: string): boolean => refersTo(reference, id, table);
    // A table's own name may be an alias, which neither side mentions.
    return names(to) && !names(model);
  }
  // dbt Cloud leaves the arguments out, and only the name that dbt made from them remains.
  const [, child = '', kind, parent = ''] =
    /^(?:source_)?relationships_(.+)__(ref|source)_(.+)_$/.exec(name.toLowerCase()) ?? [];
  const isNamed =
    kind === 'source' ? !/^(model|seed|snapshot)\./.test(id) && parent.endsWith(`_${table}`) : parent === table;
  return isNamed && !child.startsWith(`${parent}_`);
}

/** For `ref('orders')`, `ref('package', 'orders', v=2)` and `source('shop', 'orders')`, wherever they stand in the text. */
function refersTo(reference: string, id: string, table: string): boolean {
  const [, kind, first = '', second] =
    /\b(ref|source)\(\s*['"]([^'"]+)['"](?:\s*,\s*['"]([^'"]+)['"])?/.exec(reference.toLowerCase()) ?? [];
  // A model often has the name of the source that it reads.
  if (id.startsWith('source.')) return kind === 'source' && id.endsWith(`.${first}.${second}`);
  return !(kind === 'source' && /^(model|seed|snapshot)\./.test(id)) && (second ?? first) === table;
}
