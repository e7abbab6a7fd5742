// Versions: of Kubernetes and its kubelets, of the CRDs, and of Headwater's own pods.
import { list } from '../../../policy/messages.ts';
import { type Facts, gapsOf, unchecked } from '../facts.ts';
import { about, count, type Finding, nodeSubject, type Outcome, type Subject, subjectOf } from '../finding.ts';
import type { Pod } from '../objects.ts';
import { nodesOf } from './pods.ts';

/** The chart's `kubeVersion`. From then on an agent's token names its node. */
export const OLDEST_MINOR = 30;

/** By Kubernetes' version skew policy, a kubelet is at most this far behind the API server, and never ahead. */
const MAX_KUBELET_SKEW = 3;

/** NaN for a version that is not of Kubernetes 1. */
function minorOf(version: string): number {
  return Number(/^v?1\.(\d+)/.exec(version)?.[1]);
}

export function checkKubernetes({ serverVersion, nodes }: Facts): Outcome {
  if (serverVersion.gap) return unchecked(serverVersion, nodes);
  const server = { kind: 'Server', name: 'kube-apiserver', detail: serverVersion.value };
  const serverMinor = minorOf(server.detail);
  const kubelets = (nodes.value ?? []).map(({ metadata, kubeletVersion }) =>
    nodeSubject(metadata, kubeletVersion || 'none'),
  );
  const where = (all: Subject[], test: (minor: number) => boolean): Subject[] =>
    all.filter(({ detail = '' }) => test(minorOf(detail)));
  const isSkewed = (minor: number): boolean => minor > serverMinor || minor < serverMinor - MAX_KUBELET_SKEW;
  return {
    verified: `${serverVersion.value}, and ${count(kubelets.length, 'kubelet')} within its skew`,
    findings: [
      ...gapsOf(nodes),
      ...about(
        where([server, ...kubelets], (minor) => minor < OLDEST_MINOR),
        {
          severity: 'failure',
          reason: 'KubernetesTooOld',
          message: `Headwater needs Kubernetes 1.${OLDEST_MINOR} or later.`,
          fix: 'Upgrade the control plane and then the nodes, one minor version at a time.',
        },
      ),
      ...about(
        where(kubelets, (minor) => minor >= OLDEST_MINOR && isSkewed(minor)),
        {
          severity: 'warning',
          reason: 'KubeletSkew',
          message: `Kubernetes supports no kubelet that is newer than the API server (${serverVersion.value}), or over ${MAX_KUBELET_SKEW} minor versions older.`,
          fix: 'Upgrade whichever is behind.',
        },
      ),
      ...about(where([server, ...kubelets], Number.isNaN), {
        severity: 'unknown',
        reason: 'VersionUnknown',
        message: 'These report no version that can be read.',
        fix: 'Look at kubectl version and kubectl get nodes.',
      }),
    ],
  };
}

const WAYS = 'by the chart with crds.install=true, or by headwater manifests --image IMAGE | kubectl apply -f -';

export function checkCrds({ crds }: Facts): Outcome {
  if (crds.gap) return unchecked(crds);
  const subject = (name: string, detail?: string): Subject => subjectOf('CustomResourceDefinition', { name }, detail);
  const differences = (name: string, fields: string[], others: string[]): Subject[] => {
    const known = new Set(others);
    const extra = new Set(fields.filter((field) => !known.has(field)));
    const topmost = [...extra].filter((field) => !extra.has(field.slice(0, Math.max(0, field.lastIndexOf('.')))));
    return topmost.length > 0 ? [subject(name, list(topmost))] : [];
  };
  const present = crds.value.flatMap(({ own, installed }) => (installed ? [{ own, installed }] : []));
  return {
    verified: 'they have the fields of this release',
    findings: [
      ...about(
        crds.value.flatMap(({ own, installed }) => (installed ? [] : subject(own.name))),
        {
          severity: 'failure',
          reason: 'CrdMissing',
          message: 'The cluster lacks these CRDs.',
          fix: `Install or upgrade Headwater: ${WAYS}`,
        },
      ),
      ...about(
        present.flatMap(({ own, installed }) => differences(own.name, own.fields, installed.fields)),
        {
          severity: 'failure',
          reason: 'CrdOutdated',
          message: 'These CRDs lack fields of this release, which the API server would refuse or drop.',
          fix: `Upgrade Headwater as you installed it: ${WAYS}`,
        },
      ),
      ...about(
        present.flatMap(({ own, installed }) => differences(own.name, installed.fields, own.fields)),
        {
          severity: 'warning',
          reason: 'CommandOutdated',
          message:
            'These CRDs have fields that this command does not know, so it is of an earlier release than the cluster.',
          fix: 'Use the release of headwater that the cluster runs.',
        },
      ),
    ],
  };
}

/** An image without its registry, which an admission webhook may have turned into a mirror's. */
function releaseOf(image: string): string {
  return image.slice(image.lastIndexOf('/') + 1);
}

export function checkImages({ namespace, installation, controllers, agents, operators }: Facts): Outcome {
  if (installation.gap) return unchecked(installation);
  const wanted = releaseOf(installation.value.image);
  const outdated = (pods: Pod[] = []): Pod[] => pods.filter(({ image }) => releaseOf(image) !== wanted);
  const warn = (pods: Pod[] | undefined, reason: string, whose: string, fix: string): Finding[] =>
    about(
      nodesOf(outdated(pods), ({ image }) => releaseOf(image)),
      {
        severity: 'warning',
        reason,
        message: `${whose} on these nodes do not run ${wanted}, the image that is installed.`,
        fix,
      },
    );
  const rollout = (workload: string): string => `kubectl rollout status ${workload} --namespace ${namespace}`;
  const all = [controllers, agents, operators].flatMap(({ value = [] }) => value);
  return {
    verified: `${wanted} in ${count(all.length, 'pod')}`,
    findings: [
      ...gapsOf(controllers, agents, operators),
      ...warn(controllers.value, 'ControllerOutdated', 'The controllers', rollout('deployment/headwater-controller')),
      ...warn(
        agents.value,
        'AgentOutdated',
        'The agents',
        `Bring back any node that is away, and wait: ${rollout('daemonset/headwater-agent')}`,
      ),
      ...warn(
        operators.value,
        'RuntimeOutdated',
        "Operators' pods",
        'Bring back any node that is away, and wait: they are replaced in turn. kubectl get streamapps --all-namespaces --output wide says what holds one up.',
      ),
    ],
  };
}
