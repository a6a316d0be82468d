import { readFileSync } from 'node:fs';
import { type SecureContext, createSecureContext } from 'node:tls';
import { SetupError, reasonOf } from '../core/support/errors.ts';

/** A path, and the key or variable that gave it. */
export interface TlsFile {
  path: string;
  setting: string;
}

/** With no `ca`, Node's own authorities are trusted. The client is named by a certificate and key, or by a keystore. */
export interface TlsSettings {
  ca?: TlsFile;
  certificate?: TlsFile;
  key?: TlsFile;
  keystore?: TlsFile;
  passphrase?: string;
}

const JAVA_STORE_MAGICS = ['feedfeed', 'cececece'];

/**
 * Checks the files at once. The result reads them again for each connection, so that a renewed certificate needs no
 * restart, and keeps to the last good ones while they are being replaced.
 */
export function secureContexts(settings: TlsSettings): () => SecureContext {
  let context = readContext(settings);
  return () => {
    try {
      context = readContext(settings);
    } catch {}
    return context;
  };
}

/** Why the server's certificate was not accepted, and what to do. Undefined for any other failure. */
export function certificateProblem(reason: string, caSetting: string): string | undefined {
  if (/does not match certificate's/.test(reason))
    return `has a certificate for another name (${reason.trim()}); use a name that it lists`;
  if (/certificate (has expired|is not yet valid)/.test(reason))
    return `has a certificate that is out of date (${reason}); renew it, or check this machine's clock`;
  if (/self.signed certificate|unable to (verify|get)\b.* certificate|certificate signature failure/.test(reason))
    return `has a certificate that is not trusted (${reason}); set ${caSetting} to the PEM file of its authority`;
  return undefined;
}

/** Whether the server ended the handshake for want of a client certificate that it trusts. */
export function wantsClientCertificate(reason: string): boolean {
  return /alert (bad certificate|certificate \w+|unknown ca|handshake failure)/.test(reason);
}

function readContext({ ca, certificate, key, keystore, passphrase }: TlsSettings): SecureContext {
  const options = {
    ca: ca && readPem(ca, 'CERTIFICATE'),
    cert: certificate && readPem(certificate, 'CERTIFICATE'),
    key: key && readPem(key, 'PRIVATE KEY'),
    pfx: keystore && readKeystore(keystore),
    // Without one, OpenSSL would ask on the terminal.
    passphrase: passphrase ?? '',
  };
  try {
    return createSecureContext(options);
  } catch (error) {
    const file = key ?? keystore ?? ca;
    const reason = reasonOf(error);
    const advice = /mismatch|different key types/.test(reason)
      ? 'it is not the key of the client certificate'
      : /decrypt|mac verify|password/i.test(reason)
        ? 'its passphrase is wrong or missing'
        : reason;
    throw new SetupError(`${file?.setting}: cannot use ${file?.path}: ${advice}.`);
  }
}

function readPem(file: TlsFile, label: string): Buffer {
  const content = read(file);
  // Node takes a file with no certificate in it for an empty list of authorities.
  if (content.includes(`${label}-----`)) return content;
  const { path, setting } = file;
  const advice =
    label === 'CERTIFICATE'
      ? `convert a Java store with \`keytool -list -rfc -keystore ${path} > certificates.pem\``
      : `convert a Java keystore with \`${toPkcs12(path)}\`, then \`openssl pkcs12 -in keystore.p12 -out client.pem\``;
  const problem = isJavaStore(content) ? 'is a JKS file, which only Java reads' : `holds no PEM ${label.toLowerCase()}`;
  throw new SetupError(`${setting}: ${path} ${problem}; ${advice}.`);
}

function readKeystore(file: TlsFile): Buffer {
  const content = read(file);
  if (!isJavaStore(content)) return content;
  throw new SetupError(
    `${file.setting}: ${file.path} is a JKS file, which only Java reads; convert it with \`${toPkcs12(file.path)}\`.`,
  );
}

function toPkcs12(path: string): string {
  return `keytool -importkeystore -srckeystore ${path} -destkeystore keystore.p12 -deststoretype PKCS12`;
}

function isJavaStore(content: Buffer): boolean {
  return JAVA_STORE_MAGICS.includes(content.toString('hex', 0, 4));
}

function read({ path, setting }: TlsFile): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw new SetupError(`${setting}: cannot read ${path} (${(error as NodeJS.ErrnoException).code}).`);
  }
}
