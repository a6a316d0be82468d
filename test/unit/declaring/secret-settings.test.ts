import { expect, test } from 'vitest';
import { secretSettings } from '../../../src/commands/declare/secret-settings.ts';

test.for<[Record<string, unknown>, string]>([
  [{ Environment: { DB_PASSWORD: 1234, MODE: 'fast' } }, 'Environment.DB_PASSWORD'],
  [{ Environment: "{'HF_TOKEN': 'abc'}" }, 'Environment.HF_TOKEN'],
  [{ env: [{ name: 'API_KEY', value: 'abc' }] }, 'env.API_KEY.value'],
  [{ AWS_SECRET_ACCESS_KEY: 'abc' }, 'AWS_SECRET_ACCESS_KEY'],
  [{ clientSecret: 'abc' }, 'clientSecret'],
  [{ secrets: { warehouse: 'abc' } }, 'secrets.warehouse'],
  [{ database: 'postgres://app:abc@db/shop' }, 'database'],
  [{ args: ['--token=abcdef'] }, 'args.0'],
  [{ signer: '-----BEGIN RSA PRIVATE KEY-----' }, 'signer'],
])('%j holds a secret', ([settings, path]) => {
  expect(secretSettings(settings)).toEqual([path]);
});

test.for<Record<string, unknown>>([
  { max_tokens: 512, tokenizer: 'bert-base', MAX_INPUT_TOKENS: '4096' },
  { KmsKeyId: 'arn:aws:kms:eu-west-1:1:key/2', secretName: 'warehouse', partitionKey: 'day' },
  { DB_PASSWORD: 'arn:aws:secretsmanager:eu-west-1:1:secret:db', API_KEY: '{{secrets/ml/key}}', use_auth: true },
  { Image: `registry.example/sk-learn-serving-runtime-base:5000@sha256:${'0a'.repeat(32)}` },
  { Environment: { SAGEMAKER_PROGRAM: 'serve.py' }, ModelDataUrl: 's3://models/churn/model.tar.gz' },
])('%j holds none', (settings) => {
  expect(secretSettings(settings)).toEqual([]);
});
