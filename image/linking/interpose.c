/* Points libc's own symbols at the wrappers, so that the loader gives those to every later lookup:
 * a lazy call, dlsym, or a library that is yet to be loaded. Then it corrects the addresses that
 * the loader has already stored. Wrapping dlopen instead would miss a library's constructors, and
 * hide the caller whose search path applies. */
#include "image/linking/interpose.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "base/compiler.h"
#include "base/elf/tables.h"
#include "image/linking/real.h"
#include "image/process/own_limits.h"

static const struct {
    const char *name;
    void (*function)(void);
} wrappers[] = {
#define WRAPPER(name) {#name, (void (*)(void))__wrap_##name},
#include "image/wrappers/wrappers.def"
#undef WRAPPER
};

static bool needed;
static int error;

/* Zero if there is none. */
static uintptr_t wrapper_named(const char *name)
{
    for (enum fsp_wrapped i = 0; i < FSP_WRAPPED_COUNT; i++)
        if (name[0] == wrappers[i].name[0] && strcmp(name, wrappers[i].name) == 0)
            return fsp_libc_function(i) ? (uintptr_t)wrappers[i].function : 0;
    return 0;
}

static void overwrite(uintptr_t *word, uintptr_t value)
{
    if (!fsp_elf_overwrite(word, value))
        error = errno;
}

/* Every version of a name, as a preloaded library would. An indirect function's symbol holds its
 * resolver, so such a one cannot be wrapped this way. */
static void redirect_symbols(const struct dl_phdr_info *libc)
{
    const struct fsp_elf_tables tables = fsp_elf_tables_of_object(libc);
    const size_t count = fsp_elf_symbol_count(&tables);
    if (count == 0)
        error = ENOEXEC;
    for (ElfW(Sym) *symbol = tables.symbols; symbol < tables.symbols + count; symbol++) {
        const uintptr_t wrapper = wrapper_named(tables.names + symbol->st_name);
        if (!wrapper || symbol->st_shndx == SHN_UNDEF)
            continue;
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
            overwrite(&symbol->st_value, wrapper - libc->dlpi_addr);
        else
            error = ENOEXEC;
    }
}

/* Any kind of relocation counts: SQLite, for one, calls through a table of its own. */
static int redirect_references(struct dl_phdr_info *object, size_t size, void *libc)
{
    (void)size;
    const struct fsp_elf_tables tables = fsp_elf_tables_of_object(object);
    for (size_t table = 0; table < FSP_COUNT_OF(tables.relocations); table++) {
        for (size_t i = 0; i < tables.relocation_counts[table]; i++) {
            const ElfW(Rela) *relocation = &tables.relocations[table][i];
            const size_t symbol = ELF64_R_SYM(relocation->r_info);
            uintptr_t *word = fsp_elf_pointer(object->dlpi_addr + relocation->r_offset);
            if (!symbol || (uintptr_t)word % sizeof *word ||
                !fsp_elf_segment_at(libc, PT_LOAD, *word))
                continue;
            const uintptr_t wrapper = wrapper_named(tables.names + tables.symbols[symbol].st_name);
            if (wrapper)
                overwrite(word, wrapper);
        }
    }
    return 0;
}

/* Before glibc 2.34, libc is several objects. */
static int redirect_if_libc(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (enum fsp_wrapped i = 0; i < FSP_WRAPPED_COUNT; i++) {
        if (fsp_elf_segment_at(object, PT_LOAD, (uintptr_t)fsp_libc_function(i))) {
            redirect_symbols(object);
            return dl_iterate_phdr(redirect_references, object);
        }
    }
    return 0;
}

/* A static program has been wrapped by the linker, and a sanitizer's build must not be. */
static bool are_exported(void)
{
    Dl_info self;
    void *library =
        dladdr(wrappers, &self) ? dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    return library && dlsym(library, wrappers[0].name) == (void *)wrappers[0].function;
}

/* It asks for them all, since each must be found before libc's symbols change. */
static bool is_libc_in_front(void)
{
    bool in_front = false;
    for (enum fsp_wrapped i = 0; i < FSP_WRAPPED_COUNT; i++)
        in_front |=
            fsp_libc_function(i) && fsp_libc_function(i) == dlsym(RTLD_DEFAULT, wrappers[i].name);
    return in_front;
}

enum fsp_status fsp_wrappers_interpose(void)
{
    if (!needed) {
        needed = true;
        if (are_exported() && is_libc_in_front()) {
            dl_iterate_phdr(redirect_if_libc, NULL);
            fsp_limits_guess_own();
        }
    }
    if (error)
        return fsp_fail(FSP_UNSUPPORTED,
                        "cannot put Farspan in front of libc (%s); start the program with "
                        "LD_PRELOAD=libfarspan.so",
                        strerror(error));
    return FSP_OK;
}

bool fsp_wrappers_are_needed(void)
{
    return needed;
}
