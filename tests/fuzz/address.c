/* A peer's IP addresses, as the launcher hands them over. */
#include <string.h>

#include "conduit/common/ip.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fsp_address address = {.length = (uint8_t)size};
    struct fsp_ip_list list, again;
    memcpy(address.bytes, data, FSP_MIN(size, sizeof address.bytes));
    if (!fsp_ip_list_decode(&address, &list))
        return 0;
    fsp_ip_list_encode(&list, &address);
    REQUIRE(fsp_ip_list_decode(&address, &again) && again.count == list.count);
    for (size_t i = 0; i < list.count; i++)
        REQUIRE(strcmp(fsp_ip_text(&list.ips[i]).text, fsp_ip_text(&again.ips[i]).text) == 0);
    fsp_ip_list_order(&list, &again);
    REQUIRE(again.count <= list.count);
    return 0;
}
