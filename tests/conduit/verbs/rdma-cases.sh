# The verbs conduits' cases in the RDMA lab. tests/conduit/verbs/guest runs them.
# shellcheck shell=bash
JOB=$BUILD/tests/conduit/verbs/programs/job
WIRES=(rc ud siw)

# on rc|ud|siw COMMAND...
on() {
    case $1 in
    siw) FARSPAN_TRANSPORT=rc FARSPAN_DEVICE=siw0 "${@:2}" ;;
    *) FARSPAN_TRANSPORT=$1 FARSPAN_DEVICE=rxe0 "${@:2}" ;;
    esac
}

# Each guest runs it by itself, one on rc and the other on ud.
on_one_each() { on "${WIRES[LAB_RANK]}" "$@"; }

# Loses, duplicates and reorders 5% of what rxe sends between the guests.
# An adapter gives up after eight delays, which must outlast a stall of the emulated peer.
lossy() {
    tc qdisc add dev eth0 root netem limit 10000 delay 1ms loss 5% duplicate 5% reorder 5%
    FARSPAN_RC_RETRY_DELAY=250ms "$@"
}

conform_across() {
    "$BUILD/tests/conduit/programs/conform" "$FARSPAN_TRANSPORT" --light --rank "$LAB_RANK" --meet . "$@"
}

# Each rank has many Reads under way before the first of the other's reaches it.
gets_cross_on_a_slow_wire() {
    delay_siw 200ms
    conform_across bursts_of_gets_may_cross
}

conform_within() { "$BUILD/tests/conduit/programs/conform" "$FARSPAN_TRANSPORT" --light; }
within() { oshrun -np "$@"; }

# tour across|within RANKS [SCENARIO]...
tour() { "$1" "$2" "$BUILD/tests/frontend/shmem/programs/job/job" tour "${@:3}"; }

# The tour without the scenarios that take thousands of round trips.
short_tour() {
    tour "$1" "$2" sized_routines_move_exactly_their_bytes strides_may_be_negative_or_zero \
        constants_can_be_read waits_end_when_peers_write \
        operations_complete_while_the_target_computes a_child_has_its_own_copy_of_the_statics \
        random_programs_match_the_model
}

collectives() {
    "$1" "$2" "$BUILD/tests/runtime/collectives/programs/shmem/job" barriers broadcasts sums locks_exclude
}

# nas across|within RANKS KERNEL...: a kernel that does not verify fails.
nas() {
    local kernel
    for kernel in "${@:3}"; do "$1" "$2" "$BUILD/bench/nas/$kernel" S; done
}

memory() {
    across 2 "$JOB" private_memory_may_be_replaced a_freed_block_may_be_used_again \
        transfers_go_on_after_a_fork transfers_cross_chunks a_fence_orders_a_get_after_a_put
}

footprint() { "$BUILD/tests/conduit/verbs/programs/footprint"; }

# backlog LENGTH: until the end of the case.
backlog() {
    trap 'echo 1024 >/proc/sys/net/rdma_ucm/max_backlog' EXIT
    echo "$1" >/proc/sys/net/rdma_ucm/max_backlog
}

# Soft-iWARP is refused for a job whose ranks the backlog cannot hold.
footprint_on_siw() {
    backlog 16384
    footprint
}

choosing_a_port() {
    says '^  rc +usable' farspan info
    if ((LAB_RANK == 0)); then
        FARSPAN_DEVICE=siw0 says '^  ud +not usable: siw0:1 has no datagrams' farspan info
        FARSPAN_DEVICE=' mlx5_0, rxe0:1' says '^  ud +usable' farspan info
        FARSPAN_DEVICE=rxe0 FARSPAN_INTERFACE=eth1 says 'rc +not usable: rxe0:1 has no IP address' \
            farspan info
    else
        FARSPAN_DEVICE=rxe0:2 refuses "rc: FARSPAN_DEVICE: this host has no 'rxe0:2', only .*rxe0:1" \
            within 2 --transport rc "$JOB" show_transport
        LD_DEBUG=files within 2 "$JOB" show_transport >out 2>&1
        grep -x 'on shm' out
        if grep libibverbs out; then return 1; fi
    fi
    across 4 "$JOB" show_transport >"out.$LAB_RANK"
    ((LAB_RANK > 0)) || grep -x 'on rc' out.0
}

# locked KIB COMMAND...: as a user who cannot lock more.
locked() { prlimit --memlock=$(($1 * 1024)) setpriv --bounding-set=-ipc_lock "${@:2}"; }

low_memory_limit() {
    refuses "buffers: locked memory is limited to 512 KiB; raise .ulimit -l" \
        locked 512 oshrun -np 2 "$JOB" show_transport
    says "large transfers are copied: .* limited to 5120 KiB; raise .ulimit -l" \
        locked 5120 oshrun -np 2 "$JOB" transfers_cross_chunks
}

nothing_is_left() {
    use_all_providers yes
    within 2 "$JOB" closing_leaves_nothing
}

hardly_a_byte_is_copied() {
    FARSPAN_STATS=1 across 2 "$JOB" megabytes_go_both_ways 2>"stats.$LAB_RANK"
    sed 's/^/# /' "stats.$LAB_RANK"
    ((LAB_RANK == 0)) || return 0
    [[ $(<stats.0) =~ ([0-9]+)\ bytes,\ ([0-9]+)\ (bytes\ )?copied ]]
    ((BASH_REMATCH[1] >= 16 << 20 && BASH_REMATCH[2] * 100 < BASH_REMATCH[1]))
}

a_cut_wire_ends_the_job() {
    (
        until [[ -e connected ]]; do pause 0.1; done
        tc qdisc add dev eth0 root netem loss 100%
    ) &
    refuses 'rank [01].*silent' across 2 --peer-timeout 8s "$JOB" wait_for_ever
}

# The kernel gives up on an address after a second, which is also when it would ask again.
a_lost_arp_request_is_survived() {
    ip neighbour flush dev eth0
    tc qdisc add dev eth0 root netem loss 100%
    meet cut
    across 2 --peer-timeout 5m "$JOB" transfers_cross_chunks &
    until [[ -e asked ]]; do
        kill -0 $!
        [[ $(ip neighbour show dev eth0) != *INCOMPLETE* ]] || : >asked
        pause 0.2
    done
    pause 2
    tc qdisc del dev eth0 root
    wait $!
}

# await_rounds TRANSPORT: the job in the background goes all the way round on it.
await_rounds() {
    for _ in 1 2; do
        rm -f "$1"
        until [[ -e $1 ]]; do
            kill -0 $!
            pause 0.1
        done
    done
}

# travel TRANSPORT...: one job is stopped on each and resumed on the next. On the second, it also
# goes on after a checkpoint.
travel() {
    local stops=("$@") stop status
    cd "$(mktemp -d)" || return
    for ((stop = 0; stop < $#; stop++)); do
        if ((stop == 0)); then
            on "$1" within 2 --checkpoint-dir ck "$JOB" stream &
        else
            farspan checkpoint ck --stop
            wait $! || status=$?
            ((status == 75))
            on "${stops[stop]}" farspan restart ck &
        fi
        await_rounds "${stops[stop]/siw/rc}"
        ((stop != 1)) || { farspan checkpoint ck && await_rounds "${stops[stop]/siw/rc}"; }
    done
    : >finish
    wait $!
}

# By type, since one has no process listed once the thread that made it has ended.
queue_pairs() { rdma resource show qp | awk '/ type (RC|UD) / { print $2, $4 }' | sort; }

# A restored rank has closed the dead descriptors, which are O_PATH, and unmapped the old queues.
has_no_remains() {
    local id
    for id in $(rdma resource show pd | sed -n 's/.* pid \([0-9]*\) .*/\1/p' | sort -u); do
        if grep -sE '^flags:\s+01[0-7]{7}$|farspan-remains' "/proc/$id"/{maps,fdinfo/*}; then return 1; fi
    done
}

# live_checkpoints LIVES: a job whose memory changes all the time, also through the adapter, goes on
# after audited checkpoints at random instants, with the queue pairs that it had. It is then killed,
# and resumes on the same transport. The third checkpoint of a life is its first to build on another.
live_checkpoints() {
    local life before
    cd "$(mktemp -d)" || return
    export FSP_AUDIT_CHECKPOINTS=1
    : >out
    setsid oshrun -np 2 --heap-size 16M --checkpoint-dir ck \
        "$BUILD/tests/runtime/checkpoint/programs/job" churn 1 &>out &
    # shellcheck disable=SC2064 # the folder is meant
    trap "cat $PWD/out; kill -KILL -- -\$! 2>/dev/null || true" EXIT
    for ((life = 0; ; life++)); do
        until [[ $(<out) == *ready* || $(<out) == *'resumed from'* ]]; do
            kill -0 $!
            pause 0.2
        done
        has_no_remains
        ((life < $1)) || break
        farspan checkpoint ck
        before=$(queue_pairs | grep .) # by now, the loser of two crossed requests has gone
        for _ in 2 3; do
            pause "0.$((RANDOM % 10))"
            farspan checkpoint ck
        done
        if comm -13 <(queue_pairs) - <<<"$before" | grep .; then return 1; fi
        kill -KILL -- -$!
        wait $! || true
        [[ $(<out) != *warning* ]]
        : >out
        setsid farspan restart ck &>out &
    done
    : >finish
    wait $!
    grep -x 'done' out
}

# Runs tests of checkpoints that name no transport, and so take this guest's.
checkpoint_tests() {
    srcdir=$SOURCE env -u FSP_TEST_FULL "$BUILD/tests/runtime/checkpoint/run" --jobs 1 --verbose --filter "$1"
}

short_travels() {
    if ((LAB_RANK == 0)); then travel shm rc ud iwarp; else travel shm ud rc shm; fi
}

long_travels() {
    local wire=$FARSPAN_TRANSPORT
    travel "$wire" "$wire" iwarp "$wire" shm "$wire" siw "$wire"
}

# The job begins on both guests and ends on one, and a restart finds the adapters renamed.
travel_to_one_guest() {
    local status=0
    across 2 --checkpoint-dir ck "$JOB" stream &
    if ((LAB_RANK == 0)); then
        await_rounds "$FARSPAN_TRANSPORT"
        farspan checkpoint ck
        await_rounds "$FARSPAN_TRANSPORT"
        farspan checkpoint ck --stop
    fi
    wait $! || status=$?
    ((status == 75))
    ((LAB_RANK == 1)) || return 0
    trap 'rdma dev set renamed name rxe0' EXIT
    rdma dev set rxe0 name renamed
    : >finish
    FARSPAN_DEVICE=renamed farspan restart ck
}

lab_case choosing_a_port choosing_a_port
full_case low_memory_limit on_one_each low_memory_limit
lab_case nothing_is_left on_one_each nothing_is_left
lab_case footprint on_one_each footprint
full_case footprint_on_siw on siw footprint_on_siw
full_case a_cut_wire_ends_the_job_on_rc on rc a_cut_wire_ends_the_job
full_case a_cut_wire_ends_the_job_on_ud on ud a_cut_wire_ends_the_job
full_case a_lost_arp_request_is_survived_on_ud on ud a_lost_arp_request_is_survived
full_case an_idle_peer_outlives_stuck_ones on_one_each "$BUILD/tests/conduit/verbs/programs/stuck"
lab_case hardly_a_byte_is_copied_on_ud on ud hardly_a_byte_is_copied
lab_case live_checkpoints on_one_each live_checkpoints 1
lab_case short_travels short_travels
full_case long_travels on_one_each long_travels
for wire in "${WIRES[@]}"; do
    lab_case "memory_on_$wire" on "$wire" memory
    full_case "tour_across_on_$wire" on "$wire" tour across 2
    lab_case "nas_is_on_$wire" on "$wire" nas across 2 is
    full_case "nas_across_on_$wire" on "$wire" nas across 2 cg mg ft
    full_case "flood_on_$wire" on "$wire" across 10 "$JOB" all_flood_one
    full_case "collectives_across_on_$wire" on "$wire" collectives across 4
done
lab_case lossy_gets_on_rc on rc lossy across 2 "$JOB" long_gets_follow_short_puts
lab_case gets_cross_on_siw on siw gets_cross_on_a_slow_wire
full_case conform_across_on_siw on siw conform_across
for wire in rc ud; do
    lab_case "conform_across_on_$wire" on "$wire" conform_across
    lab_case "short_tour_on_$wire" on "$wire" short_tour across 2
    full_case "travel_to_one_guest_on_$wire" on "$wire" lossy travel_to_one_guest
    lab_case "lossy_model_on_$wire" on "$wire" lossy tour across 2 random_programs_match_the_model
    full_case "lossy_memory_on_$wire" on "$wire" lossy memory
    full_case "lossy_conform_on_$wire" on "$wire" lossy conform_across
    full_case "lossy_tour_on_$wire" on "$wire" lossy tour across 2
    full_case "lossy_nas_on_$wire" on "$wire" lossy nas across 2 is cg
done
# shellcheck source=/dev/null
source "$SOURCE/tests/conduit/verbs/site-cases.sh"
full_case conform_within_on_rc_and_ud on_one_each conform_within
full_case tour_within_on_rc_and_ud on_one_each tour within 3
full_case nas_within_on_rc_and_ud on_one_each nas within 2 is cg ep
full_case conform_within_on_siw on siw conform_within
full_case tour_within_on_siw on siw tour within 3
full_case nas_within_on_siw on siw nas within 2 is cg
# The longest come last, so that a failure of the others shows early.
full_case many_live_checkpoints on_one_each live_checkpoints 10
full_case kills_at_every_stage on_one_each checkpoint_tests 'faults/sigkill_at_every_stage_of_rank_0*'
