// A diagnosis as text. Its length grows with the causes, and not with the cluster.
import { keyOf } from '../../kube/resource.ts';
import { list } from '../../policy/messages.ts';
import { sections } from '../report-text.ts';
import { formatTable } from '../table.ts';
import { type CheckResult, type Diagnosis, gravestFirst } from './diagnose.ts';
import { type Finding, groupBy, type Subject, tally } from './finding.ts';

const LABELS: Record<CheckResult['status'], string> = {
  ok: 'ok',
  warning: 'warning',
  unknown: 'NOT CHECKED',
  failure: 'FAILED',
};

const MAX_DETAIL_LENGTH = 200;

export function diagnosisText({ checks }: Diagnosis): string {
  const rows = checks.map(({ name, status, verified, findings }) => [
    name,
    LABELS[status],
    verified ?? [...new Set(findings.map(({ reason }) => reason))].join(', '),
  ]);
  const found = checks
    .flatMap(({ name, findings }) => findings.map((finding) => ({ check: name, finding })))
    .sort((a, b) => gravestFirst(a.finding, b.finding));
  // What keeps several checks from being made is told once.
  const shared = [...groupBy(found, ({ finding }) => JSON.stringify(finding)).values()];
  return sections(
    formatTable(['CHECK', 'RESULT', 'DETAIL'], rows),
    ...shared.map((same) =>
      same[0]
        ? findingText(
            same[0].finding,
            same.map(({ check }) => check),
          )
        : '',
    ),
    `Of ${checks.length} checks: ${tally(checks.map(({ status }) => LABELS[status].toLowerCase()))}.`,
  );
}

function findingText({ severity, message, objects, fix }: Finding, checks: string[]): string {
  const kinds = [...groupBy(objects, ({ kind }) => kind)].map(
    ([kind, all]) => `  ${kind}: ${list(all.map(subjectText))}`,
  );
  return [`${LABELS[severity]} (${checks.join(', ')}): ${message}`, ...kinds, `  To do: ${fix}`].join('\n');
}

/** Neighbours often have one detail, such as a kubelet's long message, so it is not repeated. */
function subjectText(subject: Subject, index: number, all: Subject[]): string {
  const { detail } = subject;
  if (detail === undefined) return keyOf(subject);
  const isLong = detail.length > MAX_DETAIL_LENGTH / 5;
  if (isLong && detail === all[index - 1]?.detail) return `${keyOf(subject)} (the same)`;
  const line = detail.replace(/\s+/g, ' ');
  return `${keyOf(subject)} (${line.length > MAX_DETAIL_LENGTH ? `${line.slice(0, MAX_DETAIL_LENGTH)}...` : line})`;
}
