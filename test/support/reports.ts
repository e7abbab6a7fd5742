// Pods as the leader sees them, with the reports that they have sent.

export const NOW = 1000;

export const reportOf = (instance, fields = {}) => ({
  ...{ instance, pod: `${instance}-1`, boot: 'first', phase: 'Active', epoch: 1, generation: 1, bodyReady: true },
  ...{ counters: { failed: 0, shed: 0, emitted: 0 }, outputs: [], stateBytes: 0 },
  ...fields,
});

/** A pod that has started and has just reported, unless `report` is null. */
export function podOf(instance, { report = {}, atSeconds = NOW, ...pod } = {}) {
  const metadata = { name: `${instance}-1`, labels: { 'headwater.dev/operator': instance } };
  return {
    pod: { instance, metadata, node: 'pi-1', template: 't1', hasStarted: true, ...pod },
    heard: report === null ? undefined : { report: reportOf(instance, report), atSeconds },
    isOutOfTouch: false,
  };
}

export function byInstance(pods) {
  const instances = new Set(pods.map(({ pod }) => pod.instance));
  return new Map([...instances].map((instance) => [instance, pods.filter(({ pod }) => pod.instance === instance)]));
}

/** What a report says of a spool that holds this many events. */
export const spool = (to, events, connected = true) => ({
  ...{ to, carries: 'Output', connected },
  ...{ spooledEvents: events, spooledBytes: events * 100 },
});
