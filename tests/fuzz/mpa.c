/* An MPA request or reply, read as from a socket, and the greeting inside it. */
#include <string.h>

#include "conduit/common/greeting.h"
#include "conduit/iwarp/mpa.h"
#include "tests/fuzz/fuzz.h"

static bool read_offer(const uint8_t *data, size_t size, bool is_reply, struct fsp_mpa_frame *frame,
                       struct fsp_mpa_offer *offer)
{
    size_t missing;
    enum fsp_status status;
    frame->length = 0;
    while ((status = fsp_mpa_decode(frame, is_reply, offer, &missing)) == FSP_AGAIN &&
           frame->length < size) {
        REQUIRE(missing > 0 && missing <= sizeof frame->bytes - frame->length);
        const size_t count = FSP_MIN(FSP_MIN(missing, 7), size - frame->length);
        memcpy(frame->bytes + frame->length, data + frame->length, count);
        frame->length += count;
    }
    return status == FSP_OK;
}

static void check_offer(const struct fsp_mpa_offer *theirs)
{
    const struct fsp_conduit_host host = {.rank = 1, .size = 4, .secret = "not in any input"};
    const struct fsp_mpa_offer ours =
        theirs->is_reply ? fsp_mpa_request(false, 16) : fsp_mpa_reply(theirs, false, 16);
    const struct fsp_mpa_terms terms = fsp_mpa_settle(&ours, theirs);
    struct fsp_host_name name;
    uint32_t rank;
    REQUIRE(terms.reads_out <= 16 && terms.reads_in == 16 && terms.crc == theirs->crc);
    REQUIRE(!fsp_greeting_read(&host, theirs->private_data, theirs->private_length, &rank, &name));

    struct fsp_mpa_frame sent, received;
    struct fsp_mpa_offer again;
    fsp_mpa_encode(theirs, &sent);
    REQUIRE(read_offer(sent.bytes, sent.length, theirs->is_reply, &received, &again));
    REQUIRE(again.reads_in == theirs->reads_in && again.private_length == theirs->private_length);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fsp_mpa_frame frame;
    struct fsp_mpa_offer offer;
    for (int is_reply = 0; is_reply < 2; is_reply++)
        if (read_offer(data, size, is_reply, &frame, &offer)) {
            REQUIRE((const uint8_t *)offer.private_data + offer.private_length ==
                    frame.bytes + frame.length);
            check_offer(&offer);
        }
    return 0;
}
