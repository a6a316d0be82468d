// The public library. Whatever is exported here has to keep working in every later release.

export { check } from './commands/check/check.ts';
export { type DeclareOptions, type DeclareReport, declare } from './commands/declare/declare.ts';
export { exitCodeOf } from './commands/common/exit-codes.ts';
export type { CheckReport } from './core/gate/check-models.ts';
export type { Finding, Gap, ModelReport, RuleStatus, Verdict } from './core/gate/report.ts';
export { type ReportFormat, formatReport } from './reports/format.ts';
export type { CustomRuleContext, CustomRuleFunction, CustomRuleResult } from './core/rules/custom/module-api.ts';
export type { Severity } from './core/rules/rule.ts';
export { SetupError } from './core/support/errors.ts';
export type { CheckOptions } from './commands/common/check-options.ts';
