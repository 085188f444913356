#include <criterion/criterion.h>
#include <criterion/redirect.h>

#include "base/settings.h"

Test(settings, a_variable_overrides_the_default_unless_it_is_empty)
{
    char *environment[] = {"FARSPAN_HEAP_SIZE=2G", "FARSPAN_TRANSPORT=", "FARSPAN_IWARP_CRC=Yes",
                           NULL};
    cr_assert_eq(fsp_settings_load(environment), FSP_OK, "%s", fsp_reason());
    cr_assert_eq(fsp_settings.heap_size, 2 * FSP_GIB);
    cr_assert_str_eq(fsp_settings.transport, "auto");
    cr_assert_eq(fsp_settings.iwarp_crc, FSP_SWITCH_ON);
}

Test(settings, a_bad_value_names_its_variable)
{
    char *environment[] = {"FARSPAN_IWARP_CRC=maybe", NULL};
    cr_assert_eq(fsp_settings_load(environment), FSP_INVALID);
    cr_assert_str_eq(fsp_reason(), "FARSPAN_IWARP_CRC: 'maybe' is not auto, on or off");
}

Test(settings, a_misspelt_variable_gets_the_nearest_name, .init = cr_redirect_stderr)
{
    char *environment[] = {"FARSPAN_TRANSPROT=shm", "FARSPAN_HEAP_SIZE=1G", "OTHER=1", NULL};
    fsp_settings_warn_of_unknown(environment);
    cr_assert_stderr_eq_str("farspan: warning: FARSPAN_TRANSPROT is not a setting; "
                            "did you mean FARSPAN_TRANSPORT?\n");
}
