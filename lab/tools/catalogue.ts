// Every outside program that the lab and the tests use, and the package that has it.

export interface Source {
  registry: 'conda-forge' | 'Debian';
  /** The package, with a version where conda-forge's newest will not do. */
  package: string;
  /** The program's path inside the package. */
  file: string;
  /** Folders off PATH where a machine may have it already. */
  folders?: string[];
  /** Folders inside the package with libraries that the program needs, besides the usual ones. */
  libraries?: string[];
  /** An arm64 build from this release of Debian. It is unpacked with all that it depends on, and runs under qemu. */
  arm64Suite?: string;
  /** How to ask a copy found on the machine for its version, and what it must answer. */
  version?: { args: string[]; answer: RegExp };
}

const KUBERNETES = '1.34';

const conda = (name: string, file: string): Source => ({ registry: 'conda-forge', package: name, file });
const debian = (name: string, file: string): Source => ({ registry: 'Debian', package: name, file });

export const CATALOGUE = {
  etcd: conda('etcd', 'bin/etcd'),
  'kube-apiserver': conda(`kubernetes-server=${KUBERNETES}`, 'bin/kube-apiserver'),
  'kube-controller-manager': conda(`kubernetes-server=${KUBERNETES}`, 'bin/kube-controller-manager'),
  'kube-scheduler': conda(`kubernetes-server=${KUBERNETES}`, 'bin/kube-scheduler'),
  kubelet: conda(`kubernetes-node=${KUBERNETES}`, 'bin/kubelet'),
  'kube-proxy': conda(`kubernetes-node=${KUBERNETES}`, 'bin/kube-proxy'),
  kubectl: {
    ...conda(`kubernetes-client=${KUBERNETES}`, 'bin/kubectl'),
    // Kubernetes supports a client one minor version from the server.
    version: { args: ['version', '--client'], answer: /Client Version: v1\.3[345]\./ },
  },
  helm: conda('kubernetes-helm', 'bin/helm'),
  coredns: conda('coredns', 'bin/coredns'),
  openssl: conda('openssl', 'bin/openssl'),
  mosquitto: conda('mosquitto', 'sbin/mosquitto'),
  mosquitto_passwd: conda('mosquitto', 'bin/mosquitto_passwd'),
  node24: { ...conda('nodejs=24', 'bin/node'), version: { args: ['--version'], answer: /^v24\./ } },
  'node24-arm64': {
    ...debian('nodejs', 'usr/bin/node'),
    arm64Suite: 'forky',
    version: { args: ['--print', 'process.arch + process.version'], answer: /^arm64v24\./ },
  },
  'qemu-aarch64': debian('qemu-user', 'usr/bin/qemu-aarch64'),
  actionlint: conda('actionlint', 'bin/actionlint'),
  shellcheck: conda('shellcheck', 'bin/shellcheck'),
  prometheus: {
    ...conda('prometheus=2', 'bin/prometheus'),
    // Debian's build, whose version ends in "+ds", cannot discover pods.
    version: { args: ['--version'], answer: /^(?!.*\+ds)prometheus, version/ },
  },
  promtool: debian('prometheus', 'usr/bin/promtool'),
  influxd: debian('influxdb', 'usr/bin/influxd'),
  postgres: conda('postgresql', 'bin/postgres'),
  initdb: conda('postgresql', 'bin/initdb'),
  'nats-server': debian('nats-server', 'usr/sbin/nats-server'),
  // The package of its HTTP destination brings the program with it.
  'syslog-ng': { ...debian('syslog-ng-mod-http', 'usr/sbin/syslog-ng'), libraries: ['usr/lib/syslog-ng'] },
  // A library, which the tests load for its mock cluster.
  librdkafka: conda('librdkafka', 'lib/librdkafka.so.1'),
  python3: conda('python', 'bin/python3'),
  // A Python that has the library.
  pymodbus: {
    ...conda('pymodbus=3.12', 'bin/python3'),
    version: { args: ['-c', 'import pymodbus; print(pymodbus.__version__)'], answer: /^3\.12\./ },
  },

  containerd: debian('containerd', 'usr/bin/containerd'),
  'containerd-shim-runc-v2': debian('containerd', 'usr/bin/containerd-shim-runc-v2'),
  ctr: debian('containerd', 'usr/bin/ctr'),
  runc: debian('runc', 'usr/sbin/runc'),
  'host-local': {
    ...debian('containernetworking-plugins', 'usr/lib/cni/host-local'),
    folders: ['/usr/lib/cni', '/opt/cni/bin'],
  },
  catatonit: debian('catatonit', 'usr/bin/catatonit'),
  ip: debian('iproute2', 'bin/ip'),
  tc: debian('iproute2', 'sbin/tc'),
  mke2fs: debian('e2fsprogs', 'sbin/mke2fs'),
  xfs_io: debian('xfsprogs', 'usr/sbin/xfs_io'),
  nft: debian('nftables', 'usr/sbin/nft'),
  wirefilter: debian('vde-wirefilter', 'usr/bin/wirefilter'),
  lua: debian('lua5.1', 'usr/bin/lua5.1'),
  chromium: debian('chromium', 'usr/lib/chromium/chromium'),
} satisfies Record<string, Source>;

export type ToolName = keyof typeof CATALOGUE;

export const isToolName = (name: string): name is ToolName => Object.hasOwn(CATALOGUE, name);
