import type { JsonObject } from './json.ts';
import { parseUrn } from './urn.ts';

/** What GMS adds on the first write to an entity, key aspect first. */
export function defaultAspects(urn: string): [aspect: string, value: JsonObject][] {
  const { type, key } = parseUrn(urn);
  const platform = platformOf(key);
  const folders = type.name === 'dataset' ? (key.name ?? '').split('.').slice(0, -1) : [];
  const aspects: [string, JsonObject][] = [
    [type.keyAspect, key],
    ['browsePathsV2', { path: (folders.length > 0 ? folders : ['Default']).map((id) => ({ id })) }],
  ];
  if (platform) aspects.push(['dataPlatformInstance', { platform }]);
  return aspects.filter(([aspect]) => type.aspects.has(aspect));
}

function platformOf(key: Record<string, string>): string | undefined {
  const tool = key.flow ? parseUrn(key.flow).key.orchestrator : (key.orchestrator ?? key.dashboardTool);
  return tool ? `urn:li:dataPlatform:${tool}` : key.platform;
}
