// The configuration files of a node's daemons.
import { cpus, totalmem } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { CONTROL_PLANE_ADDRESS, POD_RANGE, type LabNode } from '../layout.ts';

export const PAUSE_IMAGE = 'lab.invalid/pause:1';

export interface NodePaths {
  home: string;
  /** The certificate that signs for the API server, the kubelet's only client. */
  authority: string;
  cniPlugins: string;
}

/** Every node sees the whole machine, so a small one reserves all of it but its own share. */
function reserved({ cores, memoryMiB }: LabNode): Record<string, string | undefined> {
  const rest = (whole: number, share: number): number => Math.max(0, Math.floor(whole - share));
  return {
    cpu: cores === undefined ? undefined : `${rest(cpus().length * 1000, cores * 1000)}m`,
    memory: memoryMiB === undefined ? undefined : `${rest(totalmem() / 2 ** 20, memoryMiB)}Mi`,
  };
}

function kubelet(node: LabNode, { authority }: NodePaths): string {
  return stringify({
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    authentication: { anonymous: { enabled: false }, webhook: { enabled: false }, x509: { clientCAFile: authority } },
    authorization: { mode: 'AlwaysAllow' },
    cgroupDriver: 'cgroupfs',
    clusterDNS: [CONTROL_PLANE_ADDRESS],
    clusterDomain: 'cluster.local',
    containerRuntimeEndpoint: 'unix:///run/containerd/containerd.sock',
    // Tests kill the same container many times, and should not sit out the growing delay.
    crashLoopBackOff: { maxContainerRestartPeriod: '2s' },
    featureGates: { KubeletCrashLoopBackOffMax: true },
    // These two are k3s's. Images are on the machine's own disk, whose free room is no concern of a node's.
    evictionHard: { 'nodefs.available': '5%', 'imagefs.available': '0%' },
    evictionMinimumReclaim: { 'nodefs.available': '10%' },
    evictionPressureTransitionPeriod: '1s',
    failCgroupV1: false,
    failSwapOn: false,
    imageGCHighThresholdPercent: 100,
    makeIPTablesUtilChains: false,
    oomScoreAdj: 0,
    resolvConf: '',
    shutdownGracePeriod: '30s',
    shutdownGracePeriodCriticalPods: '10s',
    systemReserved: reserved(node),
    volumePluginDir: '/var/lib/kubelet/volume-plugins',
  });
}

function kubeProxy({ home }: NodePaths): string {
  return stringify({
    apiVersion: 'kubeproxy.config.k8s.io/v1alpha1',
    kind: 'KubeProxyConfiguration',
    clientConnection: { kubeconfig: join(home, 'kube-proxy.kubeconfig') },
    clusterCIDR: POD_RANGE,
    conntrack: { maxPerCore: 0 },
    mode: 'nftables',
    oomScoreAdj: 0,
  });
}

function containerd({ home, cniPlugins }: NodePaths): string {
  return `version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "${PAUSE_IMAGE}"
  restrict_oom_score_adj = true
  disable_apparmor = true
  disable_hugetlb_controller = true
[plugins."io.containerd.grpc.v1.cri".cni]
  bin_dir = ${JSON.stringify(cniPlugins)}
  conf_dir = ${JSON.stringify(join(home, 'cni'))}
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
  runtime_type = "io.containerd.runc.v2"
  base_runtime_spec = ${JSON.stringify(join(home, 'container.json'))}
`;
}

/** Pods are routed, not bridged, so that Services work on a kernel without br_netfilter. */
function podNetwork(node: LabNode): string {
  const ipam = { type: 'host-local', subnet: node.podRange, routes: [{ dst: '0.0.0.0/0' }] };
  return JSON.stringify({ cniVersion: '0.4.0', name: 'pods', plugins: [{ type: 'ptp', ipam }] });
}

/** What every container starts from: the usual namespaces and mounts, and its node's own `/proc/stat`. */
function containerBase(): string {
  const mount = (destination: string, type: string, options: string, source = type): object => ({
    destination,
    type,
    source,
    options: options.split(','),
  });
  const capabilities = ['CHOWN', 'DAC_OVERRIDE', 'FOWNER', 'KILL', 'NET_BIND_SERVICE', 'SETGID', 'SETUID'].map(
    (name) => `CAP_${name}`,
  );
  return JSON.stringify({
    ociVersion: '1.0.2',
    root: { path: 'rootfs' },
    process: { cwd: '/', capabilities: { bounding: capabilities, effective: capabilities, permitted: capabilities } },
    mounts: [
      mount('/proc', 'proc', 'nosuid,noexec,nodev'),
      mount('/dev', 'tmpfs', 'nosuid,mode=755,size=65536k'),
      mount('/dev/pts', 'devpts', 'nosuid,noexec,newinstance,ptmxmode=0666,mode=0620'),
      mount('/sys', 'sysfs', 'nosuid,noexec,nodev,ro'),
      mount('/proc/stat', 'bind', 'bind,ro', '/run/proc-stat'),
    ],
    linux: {
      namespaces: ['pid', 'ipc', 'uts', 'mount', 'network'].map((type) => ({ type })),
      resources: { devices: [{ allow: false, access: 'rwm' }] },
    },
  });
}

/** Each file's text, by its path in the node's home. */
export function nodeFiles(node: LabNode, paths: NodePaths): Record<string, string> {
  return {
    'kubelet.yaml': kubelet(node, paths),
    'kube-proxy.yaml': kubeProxy(paths),
    'containerd.toml': containerd(paths),
    'container.json': containerBase(),
    'cni/pods.conflist': podNetwork(node),
  };
}
