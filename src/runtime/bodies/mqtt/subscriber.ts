import type { MqttClient } from 'mqtt';
import type { Pod } from '../../pod.ts';
import type { BrokerLink } from './link.ts';
import type { SessionRecord } from './session.ts';

const RETRY_MS = 5000;

export interface SubscriberParts {
  client: MqttClient;
  link: BrokerLink;
  session: SessionRecord;
  pod: Pod;
  qos: number;
  /** Whether the source reads on, and so can see an answer. */
  isReading: () => boolean;
}

/** Brings a session's subscriptions into line with the spec, on one connection. Returns what stops it. */
export function subscribeAll({ client, link, session, pod, qos, isReading }: SubscriberParts): () => void {
  const awaited = new Set<string>();
  let isStopped = false;

  function answered(filter: string, verb: string, error: Error | null | undefined): boolean {
    // The end of the connection is an error too, and is not the broker's answer.
    if (isStopped || (error && client.stream.destroyed)) return false;
    awaited.delete(filter);
    if (!error) return true;
    const wayOut = `let the client ${link.clientId} read it, or change the topic`;
    link.setFault({ cause: `cannot ${verb} ${filter} (${error.message})`, wayOut });
    return false;
  }

  function finishIfDone(): void {
    if (session.missing.length + session.unwanted.length > 0) return;
    clearInterval(timer);
    link.setFault(undefined);
    pod.logger.info('subscribed', { topics: session.wanted });
  }

  // One filter to a packet: brokers limit their number, and a refusal then names its filter.
  function subscribe(filter: string): void {
    awaited.add(filter);
    client.subscribe(filter, { qos: qos === 0 ? 0 : 1 }, (error, granted) => {
      if (!answered(filter, 'subscribe to', error)) return;
      session.onSubscribed(filter);
      if ((granted?.[0]?.qos ?? qos) < qos) {
        const cause = `the broker ${link.host} grants only QoS 0 for ${filter}, so messages are lost whenever the source is away`;
        pod.meter.problem({ message: `${cause}; allow QoS 1 there, or set qos to 0` });
      }
      finishIfDone();
    });
  }

  function unsubscribe(filter: string): void {
    awaited.add(filter);
    session.onUnsubscribing(filter);
    client.unsubscribe(filter, (error) => {
      if (!answered(filter, 'unsubscribe from', error)) return;
      session.onUnsubscribed(filter);
      finishIfDone();
    });
  }

  function ask(): void {
    const [unanswered] = awaited;
    if (unanswered === undefined) {
      // In this order, a topic that an old and a new filter share is never without one.
      session.missing.forEach(subscribe);
      session.unwanted.forEach(unsubscribe);
    } else if (isReading()) {
      link.setFault({ cause: `it has not answered the request for ${unanswered}`, wayOut: 'see its log' });
    }
  }

  const timer = setInterval(ask, RETRY_MS);
  ask();
  finishIfDone();
  return () => {
    isStopped = true;
    clearInterval(timer);
  };
}
