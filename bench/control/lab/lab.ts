import { APP, APP_FILE } from '../../../lab/demo/result.ts';
import { openPlant } from '../../../lab/demo/real.ts';
import { withLab } from '../../../lab/session.ts';
import { Workspace } from '../../../lab/workspace.ts';
import type { Findings } from '../part.ts';
import { againstDefaultScheduler, drawSchedules } from './default-scheduler.ts';
import { modelError } from './model-error.ts';
import { outage } from './outage.ts';

export function onLab(part: 'model' | 'scheduler' | 'outage'): Promise<Findings> {
  return withLab(async (lab) => {
    const space = await Workspace.create(lab, 'bench');
    try {
      const presses = await openPlant(space);
      const schedules = part === 'scheduler' ? await drawSchedules(space) : [];
      await space.kubectl('apply', `--filename=${APP_FILE}`);
      await space.untilAppReady(APP);
      await presses.start();
      if (part === 'outage') return await outage(space, presses);
      return await (part === 'model' ? modelError(space) : againstDefaultScheduler(space, presses, schedules));
    } finally {
      await space.remove();
    }
  });
}
