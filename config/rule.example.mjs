/** @type {import('datahub-regate').CustomRuleFunction} */
export default function oneEnvironmentOnly({ tables, options }) {
  const strays = tables.filter(({ urn }) => !urn.endsWith(`,${String(options.environment)})`));
  return {
    findings: strays.map(({ urn, name }) => ({
      subject: urn,
      message: `${name} is in another environment.`,
      fix: 'Read the production table in its place.',
    })),
  };
}
