import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { loopback, run } from './processes.ts';

/** Paths, but for the passphrase. All are PEM, but for the PKCS#12 keystore. */
export interface Certificates {
  ca: string;
  /** For the loopback address, and not for the name `localhost`. */
  server: { certificate: string; key: string; keyAndCertificate: string };
  client: { certificate: string; key: string; encryptedKey: string; keystore: string; passphrase: string };
}

/** Makes a new authority with `openssl`, and a server's and a client's certificate from it. */
export async function makeCertificates(directory: string): Promise<Certificates> {
  const openssl = (line: string): Promise<string> => run('openssl', line.split(' '), { cwd: directory });
  const path = (name: string): string => join(directory, name);
  const extensions = {
    ca: 'basicConstraints=critical,CA:true',
    server: `subjectAltName=IP:${loopback}`,
    client: 'extendedKeyUsage=clientAuth',
  };
  for (const [index, [name, extension]] of Object.entries(extensions).entries()) {
    const signer = name === 'ca' ? '-signkey ca.key' : '-CA ca.pem -CAkey ca.key';
    await writeFile(path(`${name}.ext`), extension);
    await openssl(
      `genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -pkeyopt ec_param_enc:named_curve -out ${name}.key`,
    );
    await openssl(`req -new -key ${name}.key -subj /CN=${name} -out ${name}.csr`);
    await openssl(
      `x509 -req -sha256 -in ${name}.csr ${signer} -set_serial ${index + 1} -days 7 -extfile ${name}.ext -out ${name}.pem`,
    );
  }

  const passphrase = 'key-passphrase';
  await openssl(`pkcs8 -topk8 -v2 aes-256-cbc -in client.key -passout pass:${passphrase} -out client-encrypted.key`);
  await openssl(
    `pkcs12 -export -keypbe aes-256-cbc -certpbe aes-256-cbc -in client.pem -inkey client.key -passout pass:${passphrase} -out client.p12`,
  );
  await writeFile(path('server-both.pem'), [await readFile(path('server.key')), await readFile(path('server.pem'))]);
  return {
    ca: path('ca.pem'),
    server: { certificate: path('server.pem'), key: path('server.key'), keyAndCertificate: path('server-both.pem') },
    client: {
      certificate: path('client.pem'),
      key: path('client.key'),
      encryptedKey: path('client-encrypted.key'),
      keystore: path('client.p12'),
      passphrase,
    },
  };
}
