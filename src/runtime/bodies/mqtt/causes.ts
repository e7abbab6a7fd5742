// Why a connection to a broker ended, in words for the status: the cause, and then a way out.
import { ErrorWithReasonCode, type IDisconnectPacket, ReasonCodes } from 'mqtt';

const CREDENTIALS =
  'check the username and password in the Secret of secretRef, and what the broker allows that client';
const SHARED_ID = 'give each client of the broker its own clientId';
const SLOW_DOWN = "set maxRate or maxInFlight on the sink, or raise the broker's limit";
const SIZE = "raise the broker's limit on the size of a message";

/** By reason code. Those under 128 are the return codes of MQTT 3.1.1's CONNACK. */
const WAYS_OUT: ReadonlyMap<number, string> = new Map([
  [1, 'set another protocolVersion'],
  [2, "set a clientId that it allows, or a keepAlive within its limit, such as Mosquitto's max_keepalive"],
  [4, CREDENTIALS],
  [5, CREDENTIALS],
  [0x84, 'set another protocolVersion'],
  [0x85, 'set a clientId that it allows'],
  [0x86, CREDENTIALS],
  [0x87, CREDENTIALS],
  [0x8e, SHARED_ID],
  [0x93, SLOW_DOWN],
  [0x95, SIZE],
  [0x96, SLOW_DOWN],
  [0x97, SLOW_DOWN],
  [0x9a, 'set retain to false'],
  [0x9b, 'set qos to 0'],
  [0x9c, 'set another url'],
  [0x9d, 'set another url'],
  [0x9e, 'take $share out of the topic'],
  [0xa2, 'list topics that have no wildcard'],
]);

const REASONS: ReadonlyMap<string, string> = new Map(Object.entries(ReasonCodes));

/** How a connection ended. */
export interface Ending {
  /** `Refused`: it was never accepted. `HungUp`: by the broker. `Dead`: it went silent. `Dropped`: by this end. */
  kind: 'Refused' | 'HungUp' | 'Dead' | 'Dropped';
  cause: string;
  wayOut?: string | undefined;
}

export function wayOutOf(reasonCode: number): string | undefined {
  return WAYS_OUT.get(reasonCode);
}

export function sentenceOf({ cause, wayOut }: Omit<Ending, 'kind'>): string {
  return wayOut === undefined ? cause : `${cause}; ${wayOut}`;
}

/** An MQTT 5 broker may say why it hangs up. */
export function disconnected({ reasonCode = 0, properties }: IDisconnectPacket): Ending {
  const reason = reasonCode === 0 ? 'Normal disconnection' : REASONS.get(String(reasonCode));
  const words = [reason, properties?.reasonString, properties?.serverReference].filter(Boolean).join(', ');
  return { kind: 'HungUp', cause: `it hung up: ${words}`, wayOut: wayOutOf(reasonCode) };
}

/** For a connection that closed with this error, or with none. */
export function closed(error: Error | undefined, wasAccepted: boolean, clientId: string): Ending {
  // Node gives no message when each of a name's addresses has failed.
  const detail = error instanceof AggregateError ? error.errors.map(String).join(', ') : error?.message;
  if (!wasAccepted) {
    const wayOut = error instanceof ErrorWithReasonCode ? wayOutOf(error.code) : undefined;
    return {
      kind: 'Refused',
      cause: detail ?? 'it hung up before it had accepted the connection',
      wayOut: wayOut ?? "check that it runs, the url's scheme and port, the certificates, and its limit on connections",
    };
  }
  if (detail === 'Keepalive timeout') {
    return { kind: 'Dead', cause: 'it stopped answering pings', wayOut: 'check the link, or set a longer keepAlive' };
  }
  return {
    kind: 'HungUp',
    cause: `it hung up${detail === undefined ? ' with no reason' : ` (${detail})`}`,
    wayOut: `if it has not restarted, see its log, and whether another client has the clientId ${clientId}`,
  };
}
