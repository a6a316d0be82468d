import type { Mechanism } from 'kafkajs';
import { SetupError, reasonOf } from '../../core/support/errors.ts';

/** Kafka's bytes start with their length. */
const LENGTH_BYTES = 4;

/** OAUTHBEARER (RFC 7628). kafkajs's own takes a rejection for a welcome, and fails later with no word of the token. */
export function mskIam(region: string): Mechanism {
  return {
    mechanism: 'OAUTHBEARER',
    authenticationProvider: ({ saslAuthenticate }) => ({
      async authenticate() {
        const message = Buffer.from(`n,,\x01auth=Bearer ${await iamToken(region)}\x01\x01`);
        const length = Buffer.alloc(LENGTH_BYTES);
        length.writeInt32BE(message.length);
        const rejection = await saslAuthenticate({
          request: { encode: () => Buffer.concat([length, message]) },
          response: { decode: (bytes) => bytes.subarray(LENGTH_BYTES), parse: (bytes) => bytes.toString() },
        }).catch((error: Error & { type?: string }) => {
          if (error.type === 'SASL_AUTHENTICATION_FAILED') return error.message;
          throw error;
        });
        if (!rejection) return;
        throw new SetupError(
          `Kafka rejected the IAM token (${rejection}); check that this is the IAM port of an MSK cluster in ${region} (AWS_REGION), and that the role has kafka-cluster:Connect.`,
        );
      },
    }),
  };
}

/** Signed anew for each connection and each re-authentication, with the credentials that AWS's SDK finds. */
export async function iamToken(region: string): Promise<string> {
  const { generateAuthToken } = await import('aws-msk-iam-sasl-signer-js');
  try {
    return (await generateAuthToken({ region })).token;
  } catch (error) {
    throw new SetupError(
      `MSK IAM has no AWS credentials (${reasonOf(error)}); give the process a role, or set AWS_PROFILE or AWS_ACCESS_KEY_ID.`,
    );
  }
}
