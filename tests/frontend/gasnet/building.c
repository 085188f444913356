/* Builds a client in the ways that clients' own build systems do. */
#include <criterion/criterion.h>

#include "tests/support/command.h"

#define CLIENT SOURCE_DIR "/tests/frontend/gasnet/programs/client"
#define PKG_CONFIG "PKG_CONFIG_PATH=" STAGE "/lib/pkgconfig pkg-config"

static void assert_runs_as(const char *mode)
{
    cr_assert(matches(assert_success(run("oshrun -np 2 ./ring"))->out, mode));
}

Test(gasnet_building, a_makefile_fragment_builds_c)
{
    assert_success(run("MAKEFLAGS= make -f " CLIENT "/Makefile VPATH=" CLIENT " FRAGMENT=" STAGE
                       "/include/udp-conduit/udp-parsync.mak"));
    assert_runs_as("THREADMODEL=PARSYNC");
}

Test(gasnet_building, the_stand_in_is_a_root_without_libraries)
{
    assert_success(
        run("root=" STAGE "/lib/farspan/gasnet; test -z \"$(find $root -name 'lib*')\" && "
            "cc -E $root/include/gasnet.h | grep -q gasnet_init && MAKEFLAGS= make -f " CLIENT
            "/Makefile VPATH=" CLIENT " FRAGMENT=$root/include/ibv-conduit/ibv-par.mak"));
    assert_runs_as("CONDUIT=IBV");
}

Test(gasnet_building, pkg_config_builds_cxx)
{
    assert_success(run("$(" PKG_CONFIG " gasnet-ibv-seq --variable=GASNET_CXX) -Wall -Wextra "
                       "-pedantic -Werror -o ring -x c++ " CLIENT "/ring.c "
                       "$(" PKG_CONFIG " gasnet-ibv-seq --cflags --libs)"));
    assert_runs_as("THREADMODEL=SEQ");
}

Test(gasnet_building, a_client_keeps_its_own_shmem_header)
{
    assert_success(run("mkdir own && echo 'int own;' >own/shmem.h && echo '#include <shmem.h>' | "
                       "cc -E $(" PKG_CONFIG " gasnet-smp-par --cflags) -Iown - | grep 'int own'"));
}

Test(gasnet_building, every_conduit_has_every_mode)
{
    assert_success(run("for c in smp udp ibv; do for m in seq parsync par; do " PKG_CONFIG
                       " gasnet-$c-$m && test -s " STAGE "/include/$c-conduit/$c-$m.mak || exit; "
                       "done; done"));
}

Test(gasnet_building, a_conduits_folder_is_enough_for_what_clients_expect)
{
    assert_success(run("cc -fsyntax-only -I" STAGE "/include/udp-conduit " CLIENT "/names.c"));
    assert_success(run("printf '#include <gasnetex.h>\\nA+GASNET_MAXEPS+B\\n' | cc -E $(" PKG_CONFIG
                       " gasnet-smp-seq --variable=GASNET_CPPFLAGS) - | grep 'A+ *33 *+B'"));
}

Test(gasnet_building, a_client_may_take_the_variables_apart)
{
    assert_success(
        run("get() { " PKG_CONFIG " gasnet-smp-seq --variable=GASNET_$1; }; set -- $(get LIBS); "
            "test -r $(dirname ${1#-L})/include/gasnetex.h && test -x $(get CC) && "
            "cc -o ring " CLIENT "/ring.c $(get CPPFLAGS) $(get LDFLAGS) "
            "$(printf '%%s\\n' $* | grep '^-[Ll]') && grep -F '$GASNetConduitName: SMP $' ring"));
    assert_runs_as("CONDUIT=SMP");
}

Test(gasnet_building, the_compiler_that_is_named_is_no_cache)
{
    const char *out =
        assert_success(run("mkdir cache && touch ccache && chmod +x ccache && "
                           "ln -s ../ccache cache/cc && PATH=$PWD/cache:$PATH " SOURCE_DIR
                           "/frontend/gasnet/install/build-files install bin include lib '' && "
                           "realpath $(PKG_CONFIG_PATH=lib/pkgconfig pkg-config gasnet-udp-seq "
                           "--variable=GASNET_CC)"))
            ->out;
    cr_assert_not(matches(out, "ccache$"), "%s", out);
}

Test(gasnet_building, the_stand_in_for_a_source_tree_configures_and_installs)
{
    struct command *command = assert_success(run(
        "export MAKEFLAGS=; " STAGE "/lib/farspan/gasnet/configure --disable-ibv --enable-debug "
        "--with-cflags=-DMARK && make -s -C udp-conduit par && make -s install prefix=$PWD/to && "
        "echo '<@CONDUITS@@EXESUFFIX@>' >in && CONFIG_FILES=out:in ./config.status && cat out && "
        "make -f " CLIENT "/Makefile VPATH=" CLIENT
        " FRAGMENT=to/include/udp-conduit/udp-par.mak && "
        "to/bin/amudprun -np 2 ./ring && to/bin/gasnetrun_smp -n 2 ./ring"));
    static const char *const lines[] = {"^<smp udp>$", "-DGASNET_DEBUG=1.*-O0 -g -DMARK",
                                        "CONDUIT=UDP"};
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++)
        cr_assert(matches(command->out, lines[i]), "%s", command->out);
    assert_one_error(run(STAGE "/lib/farspan/gasnet/configure --enable-ucx"),
                     "has smp, udp and ibv");
}
