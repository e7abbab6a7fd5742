import { APP } from '../../../lab/demo/result.ts';
import { openPlant } from '../../../lab/demo/real.ts';
import { withLab } from '../../../lab/session.ts';
import { Workspace } from '../../../lab/workspace.ts';
import type { Findings } from '../part.ts';
import { againstSchedulers, loadableApp } from './baselines.ts';
import { drawSchedules } from './default-scheduler.ts';
import { modelError } from './model-error.ts';
import { outage } from './outage.ts';
import { demoApp } from './plant.ts';

export function onLab(part: 'model' | 'scheduler' | 'outage'): Promise<Findings> {
  return withLab(async (lab) => {
    const space = await Workspace.create(lab, 'bench');
    try {
      const presses = await openPlant(space);
      const schedules = part === 'scheduler' ? await drawSchedules(space) : undefined;
      await space.apply(await (part === 'scheduler' ? loadableApp() : demoApp()));
      await space.untilAppReady(APP);
      await presses.start();
      if (part === 'outage') return await outage(space, presses);
      return await (schedules ? againstSchedulers(space, presses, schedules) : modelError(space, presses));
    } finally {
      await space.remove();
    }
  });
}
