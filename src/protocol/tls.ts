// TLS 1.3 under an app's key, as a pre-shared key. That authenticates both ends with no certificate, and so with no clock.
import {
  type ConnectionOptions,
  createSecureContext,
  type SecureContext,
  type TlsOptions,
  type TLSSocket,
} from 'node:tls';
import { sign } from './signature.ts';

/** A Raspberry Pi 4 has no AES instructions, so an Arm end takes only ChaCha20, and two others agree on AES. */
const CIPHERS = [...(process.arch.startsWith('arm') ? [] : ['TLS_AES_128_GCM_SHA256']), 'TLS_CHACHA20_POLY1305_SHA256'];

/** What every end is set to. It trusts no public authority. */
export const TLS_SETTINGS = { minVersion: 'TLSv1.3', ciphers: CIPHERS.join(':'), ca: [] } satisfies TlsOptions;

let clientContext: SecureContext | undefined;

/** Names a key in public. */
export function keyIdOf(key: string): string {
  return sign(key, 'id', '').slice(0, 16);
}

/** A scope says whom the client means to reach. It enters the secret, so nobody between can redirect the connection. */
export const SCOPES = {
  agent: (appUid: string): string => `agent/${appUid}`,
  streams: (podAddress: string): string => `streams/${podAddress}`,
  ingest: (podAddress: string): string => `ingest/${podAddress}`,
};

function pskOf(key: string, scope: string): Buffer {
  return Buffer.from(sign(key, 'tls', scope), 'hex');
}

export function pskClientOptions(key: string, scope: string): ConnectionOptions {
  clientContext ??= createSecureContext(TLS_SETTINGS);
  return {
    secureContext: clientContext,
    // Said outright, since an operator's `env` may set NODE_TLS_REJECT_UNAUTHORIZED for a server of its own.
    rejectUnauthorized: true,
    pskCallback: () => ({ identity: `${keyIdOf(key)}@${scope}`, psk: pskOf(key, scope) }),
    // Node calls this only for a server that has shown a certificate in place of the key.
    checkServerIdentity: () => new Error("the peer does not hold this app's key"),
  };
}

export interface Claimed {
  keyId: string;
  scope: string;
}

/** `keyFor` refuses a client by returning nothing. The handshake then proves that the client holds the key. */
export function pskServerOptions(keyFor: (claimed: Claimed, socket: TLSSocket) => string | undefined): TlsOptions {
  return {
    pskCallback: (socket, identity) => {
      const [keyId = '', scope = ''] = identity.split('@');
      const key = keyFor({ keyId, scope }, socket);
      return key === undefined ? null : pskOf(key, scope);
    },
  };
}
