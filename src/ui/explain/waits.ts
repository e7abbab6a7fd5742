// The failover waits in an app's status, in words. The time is left out of each message: the page shows it in local time.
import type { StreamAppStatus } from '../../api/status.ts';
import { listNames } from '../../policy/messages.ts';
import type { WaitView } from '../view.ts';

const CAUSES = new Map([
  ['NodeNotReady', 'it is not Ready'],
  ['SiteCutOff', 'its site is cut off'],
  ['WaitingForClaim', 'no pod runs there to hand over'],
]);

export function waitsOf({ progress }: Pick<StreamAppStatus, 'progress'>): WaitView[] {
  return (progress?.waitingFor ?? []).map((wait) => {
    const cause = CAUSES.get(wait.reason) ?? wait.reason;
    return {
      ...wait,
      message: `${cause}, and it may hold the state and unsent events of ${listNames(wait.operators)}`,
    };
  });
}
