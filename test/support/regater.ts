import { compilePolicy } from '../../src/config/policy/load.ts';
import type { LoadedPolicy } from '../../src/core/policy/policy.ts';
import { type GateResult, Regater, type RegaterOptions } from '../../src/watcher/regater.ts';
import { SharedPolicy } from '../../src/watcher/shared-policy.ts';

/** A gate's worker in this process. Its `regate` gives the outcome of one model, and rejects if that failed. */
export function worker({ policy, ...options }: Omit<RegaterOptions, 'policy'> & { policy: LoadedPolicy }) {
  const regater = new Regater({ ...options, policy: new SharedPolicy(options.state, policy, compilePolicy) });
  const batch = async (models: string[], onResult?: (result: GateResult) => void) => {
    const results: GateResult[] = [];
    await regater.regate(models, (result) => (results.push(result), onResult?.(result)));
    return results;
  };
  return {
    batch,
    async regate(model: string) {
      const [result] = await batch([model]);
      if (result?.outcome === 'failed') throw result.error;
      return result?.outcome;
    },
  };
}
