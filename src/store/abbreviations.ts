// The JSON of facts is mostly the same few phrases. Each is stored as one control character, which JSON never holds raw.

/** A phrase's character is its position plus one, so a change to this list needs a migration. `apply-changes.lua` knows the first. */
const PHRASES = [
  '{"path":"',
  ',"type":"string","nativeType":"',
  ',"type":"number","nativeType":"',
  ',"type":"time","nativeType":"',
  ',"type":"',
  ',"nativeType":"',
  ',"nullable":true},',
  'VARCHAR(16777216)',
  'NUMBER(38,0)',
  'TIMESTAMP',
  '"urn:li:dataset:(urn:li:dataPlatform:',
  '"urn:li:schemaField:(urn:li:dataset:(urn:li:dataPlatform:',
  '"urn:li:mlFeature:(',
  '"urn:li:corpGroup:',
  '"urn:li:corpuser:',
  '"urn:li:container:',
  '"urn:li:glossaryTerm:',
  '"urn:li:',
  'snowflake,',
  ',PROD)',
  '{"upstreams":[',
  '],"copies":[],"columns":{"tables":[',
  '],"entries":[[[[',
  '"]],"computed"],[[[',
  '"]],"copy"],[[[',
  '"]],[[',
  '"propertyNames":[',
  '"dbtMaterialization":"',
  '"properties":{"source_column":"',
  '{"sources":[',
];

const CHARACTERS = new Map(PHRASES.map((phrase, i) => [phrase, String.fromCharCode(i + 1)]));
const ANY_PHRASE = new RegExp(PHRASES.map((phrase) => phrase.replace(/[()[\]{}]/g, '\\$&')).join('|'), 'g');

export function abbreviate(json: string): string {
  return json.replace(ANY_PHRASE, (phrase) => CHARACTERS.get(phrase) as string);
}

export function expand(text: string): string {
  let [json, from] = ['', 0];
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code > PHRASES.length) continue;
    json += text.slice(from, at) + PHRASES[code - 1];
    from = at + 1;
  }
  return json + text.slice(from);
}
