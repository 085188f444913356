# What a real site has and the lab has not: limits, outages, daemons and other adapters' habits.
# rdma-cases.sh includes this file, and programs/quirks.c describes the QUIRK_ variables.
# shellcheck shell=bash
QUIRKY=(env "LD_PRELOAD=$BUILD/tests/conduit/verbs/programs/.libs/quirks.so" QUIRK_REPORT=1)
SHMEM_JOB=$BUILD/tests/frontend/shmem/programs/job/job

# logged COMMAND...: its output also goes to $LOG, which is this guest's own.
LOG=out.$LAB_RANK
logged() {
    local status=0
    "$@" >"$LOG" 2>&1 || status=$?
    cat "$LOG"
    return $status
}

# seen NAME: the sum of that figure over the ranks in $LOG.
seen() { grep -o " $1=[0-9]*" "$LOG" | awk -F= '{ sum += $2 } END { print sum + 0 }'; }

# warned_once PATTERN: rank 0 has, in a job across both guests, and no rank has said more.
warned_once() {
    (($(grep -c 'warning' "$LOG") == (LAB_RANK == 0)))
    ((LAB_RANK > 0)) || grep -qE "rank 0: warning: .*$1" "$LOG"
}

a_checkpoint_with_ibacm() {
    printf '%s\n' 'log_file stderr' 'server_mode unix' >/run/ibacm.options
    "${QUIRKY[@]}" QUIRK_INFINIBAND=1 /usr/sbin/ibacm -P -O /run/ibacm.options -A /dev/null &
    trap 'kill $!; rm -f /run/ibacm.*' EXIT
    until [[ -S /run/ibacm.sock ]]; do
        kill -0 $!
        pause 0.2
    done
    cd "$(mktemp -d)" || return
    says '^on rc' within 2 --checkpoint-dir ck "$JOB" transfers_cross_chunks uses_ibacm \
        take_a_checkpoint transfers_cross_chunks show_transport closing_leaves_ibacm
    ls ck/checkpoint-*/manifest
}

# Guest 0 tries a stopped target, and guest 1 a burst.
short_puts() {
    if ((LAB_RANK == 0)); then
        within 2 "$JOB" puts_complete_while_the_target_is_stopped
    else
        logged within 2 "${QUIRKY[@]}" "$JOB" a_burst_of_short_puts
        echo "# 5000 puts took $(seen writes) Writes and $(seen sends) Sends"
        (($(seen writes) + $(seen sends) < 500))
    fi
}

# survives_breaks ODDS PROGRAM...
survives_breaks() {
    logged across 2 "${QUIRKY[@]}" QUIRK_BREAKS="$1" "${@:2}"
    echo "# $(seen breaks) breaks on guest $LAB_RANK"
    (($(seen queue_pairs) > 2))
}

# The wire is cut at random moments, each time for longer than the adapters keep trying. The
# program says when it has begun, and is then kept going through two outages.
outages() {
    local since_it_began=0
    : >"more"
    (
        until [[ -e running ]]; do pause 0.1; done
        while ((LAB_RANK == 0)) && [[ ! -e ended ]]; do
            [[ ! -e begun ]] || ((++since_it_began < 3)) || rm -f more
            tc qdisc add dev eth0 root netem loss 100%
            pause "$((1 + RANDOM % 2)).$((RANDOM % 10))"
            tc qdisc del dev eth0 root
            pause "$((2 + RANDOM % 4)).$((RANDOM % 10))"
        done
    ) &
    : >running
    logged across 2 --rc-retry-delay 250ms "${QUIRKY[@]}" QUIRK_RETRIES=2 "$@"
    : >ended
    wait $!
    echo "# $(seen queue_pairs) queue pairs on guest $LAB_RANK"
    (($(seen queue_pairs) > 1))
}

# RoCE's interface carries nothing, and TCP has the other.
cut_roce() {
    ip neighbour replace "$LAB_PEER" lladdr "52:54:00:00:00:0$((2 - LAB_RANK))" dev eth0 nud stale
    tc qdisc add dev eth0 root netem loss 100%
    meet cut
    export FARSPAN_INTERFACE=eth1,eth0 FARSPAN_DEVICE=rxe0
}

a_network_without_roce() {
    cut_roce
    logged across 2 --transport "$1" --peer-timeout 30s "$JOB" all_reach_all show_transport
    warned_once "is reached over iwarp \\($2: "
    ((LAB_RANK > 0)) || grep -x 'on iwarp' "$LOG"
}

a_named_transport_does_not_give_way() {
    cut_roce
    refuses 'rc: lost rank .*silent' across 2 --transport rc --peer-timeout 8s "$JOB" show_transport
}

a_short_backlog() {
    backlog 1
    meet lowered
    logged across 8 "$@" "$JOB" all_reach_all
}

a_short_backlog_on_siw() {
    a_short_backlog --device siw0
    warned_once 'raise net.rdma_ucm.max_backlog'
}

too_few_queue_pairs() {
    logged across 4 "${QUIRKY[@]}" QUIRK_QUEUE_PAIRS=1 "$JOB" all_reach_all
    warned_once "$1"
}

too_few_handles() {
    logged across 4 "${QUIRKY[@]}" QUIRK_HANDLES=1 "$JOB" all_reach_all
    warned_once 'out of address handles'
}

handles_are_shared() {
    logged across 4 "${QUIRKY[@]}" "$JOB" all_reach_all
    (($(seen handles) == 2 * 2)) # each of this guest's ranks has one for each guest
}

a_small_adapter_takes_ud() {
    logged across 4 --device rxe0 "${QUIRKY[@]}" QUIRK_MAX_QP=4 "$JOB" show_transport
    ((LAB_RANK > 0)) || grep -x 'on ud' "$LOG"
}

# The limit has room for every connection, but not for those and a chunk.
locked_memory_runs_out() {
    logged locked 7168 oshrun -np 6 "$JOB" registrations_use_up_the_limit all_reach_all
    grep 'rank 0: warning: .*large transfers are copied.*ulimit -l' "$LOG"
    (($(grep -c warning "$LOG") == 1))
}

locked_memory_is_too_short_for_the_connections() {
    logged locked 2560 oshrun -np 5 "$JOB" all_reach_all
    grep 'rank 0: warning: .*is reached over iwarp.*ulimit -l' "$LOG"
}

the_soft_limit_is_raised() {
    logged prlimit --memlock=65536:unlimited setpriv --bounding-set=-ipc_lock \
        oshrun -np 2 "$JOB" transfers_cross_chunks show_transport
    [[ $(<"$LOG") == "on $FARSPAN_TRANSPORT" ]]
}

# passed_over PATTERN COMMAND...: guest 1 alone runs its rank under the command.
passed_over() {
    local wrapper=()
    ((LAB_RANK == 0)) || wrapper=("${@:2}")
    logged across 2 "${wrapper[@]}" "$JOB" show_transport
    warned_once "on rank 1, going on over another transport .rc: .*$1"
}

# marks CLASS LEVEL OPTION...: as one guest or the other has seen them.
marks() {
    logged across 2 "${@:3}" "${QUIRKY[@]}" "$JOB" show_transport
    meet "marked$1"
    grep -q "class=$1 level=$2\$" out.0 out.1
    meet "checked$1"
}

classes_and_levels() {
    marks 106 0
    marks 162 3 --traffic-class 162 --service-level 3
}

few_registrations() {
    logged across 2 "${QUIRKY[@]}" "$JOB" a_long_put_from_private_memory
    echo "# 32 MiB from private memory: $(seen registrations) registrations on guest $LAB_RANK"
    # Each rank also registers two sets of buffers, its statics and the start of its heap.
    (($(seen registrations) <= (LAB_RANK == 0 ? 9 : 5)))
}

few_changes_of_key() {
    logged across 2 "${QUIRKY[@]}" "$JOB" megabytes_go_both_ways
    echo "# 16 transfers of 1 MiB: $(seen queue_pairs) queue pairs on guest $LAB_RANK"
    (($(seen queue_pairs) < 8))
}

lanes_on_irdma() {
    logged across 2 "${QUIRKY[@]}" QUIRK_NO_RESET=1 "$JOB" transfers_cross_chunks \
        private_memory_may_be_replaced
    (($(seen queue_pairs) > 2))
}

# Rank 0 has more senders than its first 256 receives are for.
more_receives_for_a_crowd() {
    logged across 12 "${QUIRKY[@]}" "$JOB" all_flood_one_that_is_stopped all_flood_one
    echo "# $(seen slabs) slabs of receives for the 6 ranks of guest $LAB_RANK"
    (($(seen slabs) == (LAB_RANK == 0 ? 7 : 6)))
}

selftest() {
    logged farspan selftest -np 2 --nodes 2 --node-rank "$LAB_RANK" --rendezvous 198.51.100.1:7000 \
        --device rxe0 --peer-timeout 2m --checkpoint-dir ck
    ((LAB_RANK == 0)) || return 0
    sed 's/^/# /' "$LOG"
    (($(grep -cE '^(rc|ud|iwarp|restart) +ok +data intact' "$LOG") == 4))
}

selftest_lists_the_ports() {
    logged farspan selftest -np 2 --transport shm --json
    grep '"port": "rxe0/ports/1", "state": "4: ACTIVE", "link_layer": "Ethernet", "rate": ' "$LOG"
}

selftest_with_a_low_limit() {
    refuses "$( ((LAB_RANK > 0)) || echo '^limits +FAILED .*ulimit -l')|^\$" locked 64 \
        farspan selftest -np 2 --nodes 2 --node-rank "$LAB_RANK" --rendezvous 198.51.100.1:7000 \
        --transport iwarp --peer-timeout 2m
}

lab_case short_puts_on_rc on rc short_puts
full_case breaks_double_no_put on rc survives_breaks 30 "$JOB" no_put_is_doubled
full_case breaks_in_the_model on rc survives_breaks 60 "$SHMEM_JOB" random_programs_match_the_model
full_case breaks_in_long_transfers on rc survives_breaks 40 "$JOB" private_memory_may_be_replaced \
    transfers_cross_chunks
full_case outages_in_the_model on rc outages "$SHMEM_JOB" random_programs_match_the_model
full_case outages_double_no_put on rc outages "$JOB" no_put_is_doubled
full_case site_with_ibacm on rc a_checkpoint_with_ibacm
full_case site_without_roce a_network_without_roce auto rc
full_case site_without_roce_on_ud a_network_without_roce ud,iwarp ud
full_case site_without_roce_or_a_choice a_named_transport_does_not_give_way
full_case site_with_a_short_backlog on rc a_short_backlog
full_case site_with_a_short_backlog_on_siw a_short_backlog_on_siw
full_case site_with_few_queue_pairs_on_rc on rc too_few_queue_pairs 'is reached over iwarp.*queue pair'
full_case site_with_few_queue_pairs_on_ud on ud too_few_queue_pairs 'large transfers are copied'
full_case site_with_few_handles on ud too_few_handles
full_case site_shares_handles on ud handles_are_shared
full_case site_with_a_small_adapter a_small_adapter_takes_ud
full_case site_with_little_locked_memory on siw locked_memory_runs_out
full_case site_with_less_locked_memory on siw locked_memory_is_too_short_for_the_connections
full_case site_with_a_low_soft_limit on_one_each the_soft_limit_is_raised
full_case site_with_one_low_limit passed_over 'ulimit -l' \
    prlimit --memlock=65536 setpriv --bounding-set=-ipc_lock
full_case site_with_efa passed_over 'such as EFA' "${QUIRKY[@]}" QUIRK_EFA=1
full_case site_with_classes_on_rc on rc classes_and_levels
full_case site_with_classes_on_ud on ud classes_and_levels
full_case site_with_irdma on ud lossy lanes_on_irdma
full_case site_with_a_crowd on rc more_receives_for_a_crowd
full_case selftest_passes selftest
full_case selftest_lists_the_ports selftest_lists_the_ports
full_case selftest_finds_a_low_limit selftest_with_a_low_limit
full_case costs_on_rc on rc few_registrations
full_case costs_on_ud on ud few_changes_of_key
