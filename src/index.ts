// The public library. Whatever is exported here has to keep working in every later release.

export { type CheckOptions, check } from './commands/check.ts';
export { type DeclareOptions, type DeclareReport, declare } from './commands/declare/declare.ts';
export { exitCodeOf } from './commands/exit-codes.ts';
export type { CheckReport } from './gate/check-models.ts';
export type { Finding, Gap, ModelReport, RuleStatus, Verdict } from './gate/report.ts';
export { type ReportFormat, formatReport } from './reports/format.ts';
export type { CustomRuleContext, CustomRuleFunction, CustomRuleResult } from './rules/custom/module-api.ts';
export type { Severity } from './rules/rule.ts';
export { SetupError } from './support/errors.ts';
