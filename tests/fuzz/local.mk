# libFuzzer targets. NAME.c is a target, and NAME.seeds its first inputs, one a line, with printf's
# escapes. The sources that NAME.fuzz lists here are instrumented; the rest come from the library.
FUZZ_CC = clang
FUZZ_FLAGS = -std=gnu11 -O1 -g -pthread -fsanitize=fuzzer,address,undefined \
	-fno-sanitize-recover=all

tests/fuzz/%.fuzz: tests/fuzz/%.c libfsp.la
	@$(MKDIR_P) $(@D)
	$(AM_V_CCLD)$(FUZZ_CC) $(FUZZ_FLAGS) -I. $(AM_CPPFLAGS) -o $@ $(filter %.c,$^) .libs/libfsp.a \
		$(libfsp_la_LIBADD)

TESTS += tests/fuzz/lab
EXTRA_DIST += tests/fuzz/lab $(wildcard $(srcdir)/tests/fuzz/*.[ch] $(srcdir)/tests/fuzz/*.seeds)
CLEANFILES += tests/fuzz/*.fuzz

tests/fuzz/mpa.fuzz: conduit/iwarp/mpa.c conduit/common/greeting.c base/host/host_name.c
tests/fuzz/rdmap.fuzz: conduit/iwarp/inbound.c conduit/iwarp/outbound.c
tests/fuzz/address.fuzz: conduit/common/ip.c base/host/host_name.c
tests/fuzz/manifest.fuzz: runtime/checkpoint/store/manifest.c
tests/fuzz/control.fuzz: runtime/checkpoint/store/control.c runtime/checkpoint/store/owner.c
tests/fuzz/image.fuzz: image/format/reader.c image/format/load.c \
	image/restore/fitness.c
tests/fuzz/ud.fuzz: $(UD_PROTOCOL) tests/conduit/verbs/network.c
tests/fuzz/hosts.fuzz: launcher/delegate/hosts.c
tests/fuzz/pmi_client.fuzz: runtime/bootstrap/pmi_client.c
tests/fuzz/pmi_server.fuzz: launcher/pmi/server.c launcher/pmi/store.c launcher/pmi/wire.c \
	launcher/net/oob.c launcher/net/endpoint.c
tests/fuzz/packet.fuzz: am/wire/dispatch.c am/messages/assembly.c am/messages/client_handlers.c am/messages/inbox.c \
	am/messages/service_handlers.c am/wire/link.c am/wire/remote_keys.c am/wire/pending_gets.c
