import { Lab } from './lab.ts';
import { buildAndInstall, installHeadwater } from './release.ts';
import { startLab, type OwnedLab } from './start.ts';
import { currentLabName, isUp } from './state.ts';

async function restoredLab(): Promise<Lab> {
  const lab = new Lab();
  await lab.restore();
  return lab;
}

/** Does `work` on a new lab that has this checkout installed, and then takes that lab down. */
export async function withNewLab<T>(work: (lab: Lab) => Promise<T>): Promise<T> {
  const owned = await startLab(`run-${process.pid}`);
  try {
    await buildAndInstall(owned.lab);
    return await work(owned.lab);
  } finally {
    owned.stop();
  }
}

/** The same, but a lab that is running already is upgraded to this checkout, used and left running. */
export async function withLab<T>(work: (lab: Lab) => Promise<T>): Promise<T> {
  if (!isUp(currentLabName())) return withNewLab(work);
  const lab = await restoredLab();
  await buildAndInstall(lab);
  return work(lab);
}

/** Does `work` on several labs that have what is in `dist/` installed. The first is the running one, if there is one. */
export async function withLabs<T>(count: number, work: (labs: Lab[]) => Promise<T>): Promise<T> {
  const owned: OwnedLab[] = [];
  const obtain = async (index: number): Promise<Lab> => {
    if (index === 0 && isUp(currentLabName())) return restoredLab();
    const one = await startLab(`run-${process.pid}-${index + 1}`);
    owned.push(one);
    return one.lab;
  };
  const starts = Array.from({ length: count }, async (_, index) => {
    const lab = await obtain(index);
    await installHeadwater(lab);
    return lab;
  });
  try {
    return await work(await Promise.all(starts));
  } finally {
    await Promise.allSettled(starts);
    for (const one of owned) one.stop();
  }
}
