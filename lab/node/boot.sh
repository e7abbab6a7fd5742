#!/bin/sh
# A node's start-up. It runs in the node's own mount, process, host name and network namespaces.
# NODE_CGROUPS has a line "CONTROLLERS:PATH" for each hierarchy; CONTROLLERS is empty for cgroup v2.
set -eu
cd "$NODE_HOME"

each_cgroup() {
  echo "$NODE_CGROUPS" | while IFS=: read -r controllers path; do "$1"; done
}

join_cgroup() {
  echo $$ >"$path/cgroup.procs"
}

mount_cgroup_v1() {
  point=/sys/fs/cgroup/${controllers#name=}
  mkdir "$point"
  case $controllers in
    name=*) mount -t cgroup -o "none,$controllers" cgroup "$point" ;;
    *) mount -t cgroup -o "$controllers" cgroup "$point" ;;
  esac
  case $controllers in
    *,*) for name in $(echo "$controllers" | tr , ' '); do ln -s "$point" "/sys/fs/cgroup/$name"; done ;;
  esac
}

# The quota comes first: cgroup v1 refuses to lower it below that of a pod which exists already.
set_up_cgroups_v1() {
  mount -t tmpfs tmpfs /sys/fs/cgroup
  each_cgroup mount_cgroup_v1
  mkdir /sys/fs/cgroup/cpu/kubepods
  echo "$NODE_PERIOD_US" >/sys/fs/cgroup/cpu/kubepods/cpu.cfs_period_us
  echo "${NODE_QUOTA_US:--1}" >/sys/fs/cgroup/cpu/kubepods/cpu.cfs_quota_us
}

set_up_cgroups_v2() {
  mount -t cgroup2 cgroup2 /sys/fs/cgroup
  mkdir /sys/fs/cgroup/system /sys/fs/cgroup/kubepods
  echo $$ >/sys/fs/cgroup/system/cgroup.procs
  sed 's/[^ ][^ ]*/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
  echo "${NODE_QUOTA_US:-max} $NODE_PERIOD_US" >/sys/fs/cgroup/kubepods/cpu.max
}

# The kubelet would write these settings for the whole machine. It is shown the values that it wants instead.
mask_kernel_settings() {
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    [ -e "/proc/sys/${setting%=*}" ] || continue
    mask=$(mktemp -p /run)
    echo "${setting#*=}" >"$mask"
    mount --bind "$mask" "/proc/sys/${setting%=*}"
  done
}

# First join the node's cgroups, then start again in a namespace that has them as its root.
if [ $# -eq 0 ]; then
  each_cgroup join_cgroup
  exec unshare --cgroup sh "$0" joined
fi

mount -t proc proc /proc
mount -t sysfs sysfs /sys
case $NODE_CGROUPS in
  :*) set_up_cgroups_v2 ;;
  *) set_up_cgroups_v1 ;;
esac
mount --bind log /var/log
mount --bind lib /var/lib
mkdir -p "$NODE_DISK_MOUNT"
mount -o "$NODE_DISK_OPTIONS" "$NODE_DISK_IMAGE" "$NODE_DISK_MOUNT"
mount --bind "$NODE_RUN" /run
mask_kernel_settings
mount --make-rshared /
echo "$NODE_NAME" >/proc/sys/kernel/hostname

containerd --config=containerd.toml >>containerd.log 2>&1 &
kube-proxy --config=kube-proxy.yaml >>kube-proxy.log 2>&1 &
"$NODE_JS" "$(dirname "$0")/logind.js" /run/system-bus &
until [ -S /run/containerd/containerd.sock ] && [ -S /run/system-bus ]; do sleep 0.05; done
export DBUS_SYSTEM_BUS_ADDRESS=unix:path=/run/system-bus
exec kubelet --config=kubelet.yaml --kubeconfig=kubeconfig --root-dir="$NODE_KUBELET_FOLDER" \
  --node-ip="$NODE_ADDRESS" --node-labels="$NODE_LABELS"
