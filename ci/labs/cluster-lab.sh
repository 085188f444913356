#!/bin/bash
# Usage: cluster-lab.sh [--hosts N] [--slurm] COMMAND...
# Runs COMMAND on "head", the login host of a cluster of N hosts (2) named node0, node1, ...
# Each host has its own name and network stack, and all share the files. No packet leaves the lab,
# and no process outlives it. It needs root.
#
# Host I has the addresses 10.77.0.(I+10)/24 and fd77::(I+10)/64 on eth0, whose other end is the
# port nodeI of head's bridge. /run/lab/bin, first in PATH, has an `ssh` that reaches the hosts.
# On each host, /run/lab/disk is a disk of its own, which head sees as /run/lab/tmp/nodeI.
# With --slurm they are a Slurm cluster, whose logs are in /run/lab/slurm.
set -euo pipefail
lab=/run/lab hosts=2 slurm=false

if [[ ${1-} != --inside ]]; then
    exec unshare --net --uts --mount --pid --mount-proc --kill-child "$0" --inside "$@"
fi
shift
while [[ ${1-} == --* ]]; do
    case $1 in
    --hosts) hosts=${2-} && shift ;;
    --slurm) slurm=true ;;
    *) hosts= ;;
    esac
    shift
done
if [[ ! $hosts =~ ^[1-9][0-9]{0,2}$ ]] || ((hosts > 240 || $# == 0)); then
    echo "usage: ${0##*/} [--hosts 1..240] [--slurm] COMMAND..." >&2
    exit 125
fi

# replace FILE: within the lab, the file holds what standard input does.
replace() {
    cat >"$lab/${1##*/}"
    mount --bind "$lab/${1##*/}" "$1"
}

set_up_head() {
    mount -t tmpfs -o mode=755 lab /run
    mkdir -p $lab/bin $lab/disk $lab/names $lab/tmp/head
    echo head >/proc/sys/kernel/hostname
    printf '127.0.0.1 localhost\n10.77.0.1 head\n' | replace /etc/hosts
    printf '%s: files\n' passwd group hosts services protocols | replace /etc/nsswitch.conf
    # A bridge would borrow its lowest port's address, and change it when that host is unplugged.
    ip -batch - <<'SETUP'
link set lo up
link add name switch address 02:00:0a:4d:00:01 up type bridge
address add 10.77.0.1/24 dev switch
SETUP
    cat >$lab/bin/ssh <<'SSH'
#!/bin/bash
while [[ $1 == -* ]]; do shift; done
[[ -e /run/netns/$1 ]] || { echo "ssh: no such host: $1" >&2 && exit 255; }
export TMPDIR=/run/lab/tmp/$1
exec nsenter --net="/run/netns/$1" --uts="/run/lab/names/$1" unshare --mount --propagation slave \
    sh -c "mount --bind $TMPDIR /run/lab/disk; ${*:2}"
SSH
    chmod +x $lab/bin/ssh
    [[ ! -e /usr/bin/ssh ]] || mount --bind $lab/bin/ssh /usr/bin/ssh # Hydra 4.2 ignores PATH
    export PATH=$lab/bin:$PATH TMPDIR=$lab/tmp/head
}

add_host() {
    local name=node$1 number=$(($1 + 10))
    echo "10.77.0.$number $name" >>/etc/hosts
    mkdir "$lab/tmp/$name"
    : >"$lab/names/$name"
    unshare --uts="$lab/names/$name" sh -c "echo $name >/proc/sys/kernel/hostname"
    ip -batch - <<SETUP
netns add $name
link add name $name master switch up type veth peer name eth0 netns $name
SETUP
    ip -netns "$name" -batch - <<SETUP
link set lo up
link set eth0 up
address add 10.77.0.$number/24 dev eth0
address add fd77::$number/64 dev eth0 nodad
SETUP
}

configure_slurm() {
    mount -t tmpfs slurm /etc/slurm
    echo CgroupPlugin=cgroup/v1 >/etc/slurm/cgroup.conf
    cat >/etc/slurm/slurm.conf <<CONFIGURATION
ClusterName=lab
SlurmctldHost=head
SlurmUser=root
StateSaveLocation=$lab/slurm/state
SlurmdSpoolDir=$lab/slurm/%n
SlurmdPidFile=$lab/slurm/%n.pid
TmpFS=$lab/tmp/%n
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MessageTimeout=60
MailProg=/bin/true
NodeName=node[0-$((hosts - 1))] $(slurmd -C | sed -n 's/^NodeName=[^ ]* \(.*\) RealMemory.*/\1/p')
PartitionName=all Nodes=ALL Default=YES
CONFIGURATION
}

start_slurm() {
    local node
    mkdir -p $lab/slurm/state /run/munge
    configure_slurm
    mungekey --create --keyfile=$lab/munge.key
    munged --force --key-file=$lab/munge.key --log-file=$lab/slurm/munge.log \
        --seed-file=$lab/munge.seed
    slurmctld -D &>$lab/slurm/head.log &
    until grep -qs 'Running as primary' $lab/slurm/head.log; do
        kill -0 $! || { cat $lab/slurm/head.log >&2 && exit 125; }
        sleep 0.05
    done
    for ((node = 0; node < hosts; node++)); do
        ssh "node$node" exec slurmd -D -N "node$node" &>"$lab/slurm/node$node.log" &
    done
    until [[ $(sinfo --noheader --format=%D,%t) == "$hosts,idle" ]]; do
        ((SECONDS < 120)) || { tail $lab/slurm/*.log >&2 && exit 125; }
        sleep 0.1
    done
}

set_up_head
for ((host = 0; host < hosts; host++)); do add_host $host; done
! $slurm || start_slurm
# This shell stays: as process 1, it collects the orphans.
"$@" || exit
