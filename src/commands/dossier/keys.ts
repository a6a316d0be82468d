import { type KeyObject, createHash, createPrivateKey, createPublicKey } from 'node:crypto';
import { SetupError } from '../../core/support/errors.ts';
import { readTextFile } from '../../util/text-file.ts';

const PEM_BLOCK = /-----BEGIN ([A-Z\d ]+)-----(.*?)-----END \1-----/gs;
const HOW_TO_MAKE = 'make one with: openssl genpkey -algorithm ed25519 -out key.pem';

export async function readSigningKey(path: string): Promise<KeyObject> {
  const [key, ...others] = (await readKeys(path)).filter(({ type }) => type === 'private');
  if (!key) throw new SetupError(`${path} holds only a public key, and signing needs the private one.`);
  if (others.length > 0) throw new SetupError(`${path} holds several private keys; give --key a file with one.`);
  return key;
}

/** Every key in the file, so that one file can name old and new signers. */
export async function readTrustedKeys(path: string): Promise<KeyObject[]> {
  return (await readKeys(path)).map((key) => (key.type === 'private' ? createPublicKey(key) : key));
}

export function derOf(publicKey: KeyObject): Buffer {
  return publicKey.export({ type: 'spki', format: 'der' });
}

/** What `openssl pkey -pubin -outform der | sha256sum` prints. */
export function keyFingerprint(publicKey: KeyObject): string {
  return createHash('sha256').update(derOf(publicKey)).digest('hex');
}

/** No error quotes the file. */
async function readKeys(path: string): Promise<KeyObject[]> {
  // The error for a missing file would print the key. Every Ed25519 private key starts alike in Base64.
  if (/-----BEGIN |MC4CAQAwBQYDK2Vw/.test(path)) throw new SetupError('--key takes the name of a file, not a key.');
  const text = await readTextFile(path);
  const blocks = [...text.matchAll(PEM_BLOCK)];
  if (blocks.length < text.split('-----BEGIN ').length - 1)
    throw new SetupError(`A key in ${path} is cut short: it has no END line.`);
  if (blocks.length === 0) throw new SetupError(`${path} holds no key in PEM form; ${HOW_TO_MAKE}.`);
  return blocks.map(([, label = '', body = '']) => {
    if (label === 'ENCRYPTED PRIVATE KEY')
      throw new SetupError(`The key in ${path} is encrypted; pass it as --key <(openssl pkey -in ${path}).`);
    const key = label === 'PRIVATE KEY' || label === 'PUBLIC KEY' ? decode(label, body, path) : undefined;
    if (key?.asymmetricKeyType === 'ed25519') return key;
    const found = key ? `a key of the type ${key.asymmetricKeyType}` : `a block marked ${label}`;
    throw new SetupError(`${path} holds ${found}, not an Ed25519 key as OpenSSL writes it; ${HOW_TO_MAKE}.`);
  });
}

function decode(label: 'PRIVATE KEY' | 'PUBLIC KEY', body: string, path: string): KeyObject {
  // Secret stores tend to turn line breaks into spaces, or into a backslash and an n.
  const key = Buffer.from(body.replace(/\\[rn]/g, ''), 'base64');
  try {
    return label === 'PRIVATE KEY'
      ? createPrivateKey({ key, format: 'der', type: 'pkcs8' })
      : createPublicKey({ key, format: 'der', type: 'spki' });
  } catch {
    throw new SetupError(`A key in ${path} is damaged.`);
  }
}
