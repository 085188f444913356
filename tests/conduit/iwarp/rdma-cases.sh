# shellcheck shell=bash
# Our iWARP against Linux's: guest 0 uses plain TCP, and guest 1 the kernel's siw.
# tests/conduit/verbs/guest runs these cases.
RPING_ROUNDS=3 RPING_SIZE=20000

# rping reports even an orderly end, and exits with 0 after some failures.
linux_rping() {
    local output
    output=$(rping -V -C $RPING_ROUNDS -S $RPING_SIZE "$@" 2>&1)
    echo "$output"
    ! grep -qvE '^$|DISCONNECT EVENT|wait for RDMA_READ_ADV state 10' <<<"$output"
}

# rping_as client|server PORT crc|no-crc
rping_as() {
    local ours=$BUILD/tests/conduit/iwarp/programs/rping
    case $LAB_RANK:$1 in
    0:client) "$ours" client "$LAB_SIW_PEER" "$2" $RPING_ROUNDS $RPING_SIZE "$3" ;;
    0:server) "$ours" server "$LAB_SIW_ADDR" "$2" $RPING_ROUNDS $RPING_SIZE "$3" >listening ;;
    1:client) linux_rping -s -a "$LAB_SIW_ADDR" -p "$2" ;;
    1:server)
        until [[ -s listening ]]; do pause 0.1; done
        linux_rping -c -a "$LAB_SIW_PEER" -p "$2"
        ;;
    esac
}

# with_siw_in GUEST COMMAND...: the other guest's ranks use iwarp.
with_siw_in() {
    if ((LAB_RANK == $1)); then
        FARSPAN_TRANSPORT=rc FARSPAN_DEVICE=siw0 "${@:2}"
    else
        FARSPAN_TRANSPORT=iwarp FARSPAN_INTERFACE=eth1 "${@:2}"
    fi
}

conform_mixed() {
    "$BUILD/tests/conduit/programs/conform" "$FARSPAN_TRANSPORT" --light --rank "$LAB_RANK" --meet . "$@"
}

# While acknowledgements are late, TCP gathers what is written into segments of its own choosing.
# A light burst would be too short for that.
burst_on_a_slow_wire() {
    delay_siw 50ms
    "$BUILD/tests/conduit/programs/conform" "$FARSPAN_TRANSPORT" --rank "$LAB_RANK" --meet . \
        a_burst_of_short_odd_puts_lands
}

tour_mixed() {
    across "$1" "$BUILD/tests/frontend/shmem/programs/job/job" tour
}

lab_case rping_client rping_as client 7101 no-crc
lab_case rping_client_with_crc rping_as client 7102 crc
lab_case rping_server rping_as server 7103 no-crc
lab_case rping_server_with_crc rping_as server 7104 crc
lab_case tour_on_iwarp_and_siw with_siw_in 1 tour_mixed 2
lab_case odd_puts_reach_siw_on_a_slow_wire with_siw_in 0 burst_on_a_slow_wire
full_case tour_of_four_on_siw_and_iwarp with_siw_in 0 tour_mixed 4
full_case conform_on_siw_and_iwarp with_siw_in 0 conform_mixed
# siw sums a Read Response where it lies and sends it later, so a change in between spoils the CRC.
full_case conform_on_iwarp_and_siw with_siw_in 1 conform_mixed -- \
    -a_get_may_read_memory_that_is_changing
