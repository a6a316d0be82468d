const WORDING = new Set(['message', 'fix', 'FIXES']);
const PROSE = /[a-z]+,? [a-z]+,? [a-z]+/i;

function isWording({ node, parent }) {
  if (parent.type === 'ObjectProperty' && parent.value === node && WORDING.has(parent.key.name))
    return node.type !== 'LogicalExpression';
  if (parent.type === 'VariableDeclarator' && parent.init === node && WORDING.has(parent.id.name)) return true;
  if (node.type === 'TemplateLiteral') return PROSE.test(node.quasis.map(({ value }) => value.raw).join('x'));
  return node.type === 'StringLiteral' && PROSE.test(node.value);
}

/** Leaves messages and advice unmutated. Kinds, severities, patterns and word lists are not prose, so they count. */
export const strykerPlugins = [
  { kind: 'Ignore', name: 'wording', value: { shouldIgnore: (path) => (isWording(path) ? 'Wording' : undefined) } },
];
