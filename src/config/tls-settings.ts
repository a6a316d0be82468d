import { resolve } from 'node:path';
import { SetupError } from '../core/support/errors.ts';
import type { TlsFile, TlsSettings } from '../util/tls.ts';
import { values } from './values.ts';
import { type Variables, variable } from './variables.ts';

export const tlsKeys = {
  ca: values.path.optional().describe("Authorities in PEM, in place of Node's."),
  certificate: values.path.optional().describe('A client certificate in PEM.'),
  key: values.path.optional().describe('Its key.'),
  passphrase: values.password.optional().describe('Of the key.'),
};

/** A path in the file starts from the file's folder, and one in a variable from the working folder. */
export function tlsFileOf(
  { variables, folder }: { variables: Variables; folder: string },
  setting: string,
  written: string | undefined,
  ...names: string[]
): TlsFile | undefined {
  for (const name of names) {
    const path = variable(variables, name, values.path);
    if (path !== undefined) return { path: resolve(path), setting: name };
  }
  return written === undefined ? undefined : { path: resolve(folder, written), setting };
}

export function requireKeyPair({ certificate, key }: TlsSettings): void {
  if (certificate && !key) throw new SetupError(`${certificate.setting} needs the certificate's key to be set too.`);
  if (key && !certificate) throw new SetupError(`${key.setting} needs the key's certificate to be set too.`);
}
