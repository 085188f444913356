/* DDP and RDMAP, byte for byte: what we send, and what we make of good and bad frames. */
#include <criterion/criterion.h>
#include <string.h>

#include "conduit/iwarp/rdmap.h"
#include "tests/conduit/iwarp/frames.h"

/* The headers up to the sequence number, or up to the STag. */
#define SEND "41 43 00000000 00000000"
#define READ_REQUEST "41 41 00000000 00000001"
#define TERMINATE "41 47 00000000 00000002 00000001 00000000"
#define WRITE "c1 40"
#define READ_RESPONSE "c1 42"

static char memory[64], constants[] = "constant", sink[8];
static const struct fsp_rdmap_region regions[] = {
    {memory + 16, .address = 0x1000, .length = 32, .stag = 0x101, .writable = true},
    {constants, .length = 8, .stag = 0x202},
};
static struct bytes delivered;
static struct fsp_rdmap_user user;
static struct fsp_rdmap rdmap;

static void deliver(struct fsp_rdmap *from, const void *bytes, size_t length)
{
    cr_assert_eq(from, &rdmap);
    memcpy(delivered.data + delivered.length, bytes, length);
    delivered.length += length;
}

static void open_stream(bool crc, bool speaks_first)
{
    user = (struct fsp_rdmap_user){regions, 2, deliver, STAILQ_HEAD_INITIALIZER(user.finished)};
    fsp_rdmap_release(&rdmap);
    fsp_rdmap_start(&rdmap, &user, &(struct fsp_mpa_terms){crc, speaks_first, 2, 2, 128, false});
}

static struct bytes take_output(void)
{
    static struct fsp_rdmap_frames frames;
    struct bytes output = {0};
    if (!fsp_rdmap_has_output(&rdmap))
        return output;
    fsp_rdmap_gather(&rdmap, &frames);
    for (size_t i = 0; i < frames.piece_count; output.length += frames.pieces[i++].iov_len)
        memcpy(output.data + output.length, frames.pieces[i].iov_base, frames.pieces[i].iov_len);
    cr_assert_eq(fsp_rdmap_commit(&rdmap, output.length), output.length);
    return output;
}

static void assert_output(struct bytes segment)
{
    const struct bytes actual = take_output(), expected = frame_of(segment, rdmap.terms.crc);
    assert_same_bytes(&actual, &expected);
}

static enum fsp_status receive_frame(const struct bytes *frame)
{
    size_t used;
    return fsp_rdmap_receive(&rdmap, (const char *)frame->data, frame->length, &used);
}

static enum fsp_status receive(struct bytes segment)
{
    const struct bytes frame = frame_of(segment, rdmap.terms.crc);
    return receive_frame(&frame);
}

static void connect_stream(bool crc)
{
    open_stream(crc, true);
    assert_output(hex(WRITE "00000001 0000000000000000"));
}

static void start_read(void)
{
    fsp_rdmap_read(&rdmap, &(struct fsp_transfer){
                               .address = 0x77, .key = 9, .local = sink, 4, .cookie = sink});
    assert_output(hex(READ_REQUEST "00000001 00000000 00000001 0000000000000000 00000004"
                                   "00000009 0000000000000077"));
}

static void assert_untouched(void)
{
    static const char zeroes[sizeof memory];
    if (memcmp(memory, zeroes, sizeof memory) != 0 || memcmp(sink, zeroes, sizeof sink) != 0 ||
        strcmp(constants, "constant") != 0 || delivered.length > 0)
        cr_assert_fail("memory was touched, or a packet delivered");
}

Test(rdmap, our_messages_are_those_of_the_rfcs)
{
    for (int crc = 0; crc < 2; crc++) {
        void *cookie;
        connect_stream(crc);
        fsp_rdmap_send(&rdmap, &(struct fsp_packet){"a", 1, "bc", 2, false, false});
        assert_output(hex(SEND "00000001 00000000 616263"));
        fsp_rdmap_write(&rdmap, &(struct fsp_transfer){
                                    .address = 0x0102030405060708, .key = 7, .local = "x", 1});
        cr_assert_not(fsp_rdmap_reap(&user, &cookie));
        assert_output(hex(WRITE "00000007 0102030405060708 78"));
        cr_assert(fsp_rdmap_reap(&user, &cookie));
        start_read();
    }
}

Test(rdmap, a_padded_frame_for_an_adapter_starts_a_batch)
{
    connect_stream(true);
    fsp_mpa_suit_adapter(&rdmap.terms, 1448);
    fsp_rdmap_send(&rdmap, &(struct fsp_packet){.head = "abcd", 4});
    fsp_rdmap_send(&rdmap, &(struct fsp_packet){.head = "e", 1});
    fsp_rdmap_send(&rdmap, &(struct fsp_packet){.head = "fghi", 4});
    assert_output(hex(SEND "00000001 00000000 61626364"));
    cr_assert_eq(take_output().length, 2 * mpa_frame_size(sizeof(struct ddp_untagged) + 4));
}

Test(rdmap, the_side_that_accepted_waits_to_be_spoken_to)
{
    open_stream(false, false);
    fsp_rdmap_send(&rdmap, &(struct fsp_packet){.head = "a", 1});
    cr_assert_eq(take_output().length, 0);
    cr_assert_eq(receive(hex(WRITE "deadbeef ffffffffffffffff")), FSP_OK);
    assert_output(hex(SEND "00000001 00000000 61"));
}

Test(rdmap, an_empty_read_is_answered_whatever_it_names)
{
    open_stream(true, false);
    receive(hex(READ_REQUEST "00000001 00000000 00000005 0000000000000006 00000000"
                             "deadbeef ffffffffffffffff"));
    assert_output(hex(READ_RESPONSE "00000005 0000000000000006"));
}

Test(rdmap, good_frames_are_placed_answered_and_delivered)
{
    void *cookie;
    connect_stream(true);
    start_read();
    receive(hex(WRITE "00000101 000000000000101e 6869"));
    cr_assert_str_eq(memory + 46, "hi");
    receive(hex(READ_REQUEST "00000001 00000000 00000005 0000000000000006 00000003"
                             "00000202 0000000000000005"));
    assert_output(hex(READ_RESPONSE "00000005 0000000000000006 616e74"));
    receive(hex("01 43 00000000 00000000 00000001 00000000 6162"));
    receive(hex("81 42 00000001 0000000000000000 7778"));
    cr_assert(delivered.length == 0 && !fsp_rdmap_reap(&user, &cookie));
    receive(hex(SEND "00000001 00000002 63"));
    receive(hex("41 45 00000000 00000000 00000002 00000000 64"));
    receive(hex(READ_RESPONSE "00000001 0000000000000002 797a"));
    cr_assert_str_eq((char *)delivered.data, "abcd");
    cr_assert_str_eq(sink, "wxyz");
    cr_assert(fsp_rdmap_reap(&user, &cookie) && cookie == sink);
}

static void assert_terminates(struct bytes segment, unsigned error)
{
    cr_assert_eq(receive(segment), FSP_INVALID, "expected %04x", error);
    struct bytes output = take_output(), start = hex("0000" TERMINATE "%04x", error);
    memcpy(start.data, output.data, 2);
    output.length = start.length;
    assert_same_bytes(&output, &start);
    cr_assert_eq(receive(hex(WRITE "00000101 0000000000001000 ff")), FSP_FAILED);
    assert_untouched();
}

Test(rdmap, a_bad_frame_draws_a_terminate_and_touches_nothing)
{
#define READ_OF(source) READ_REQUEST "00000001 00000000 00000001 0000000000000000" source
    static const struct {
        const char *segment;
        unsigned error;
    } faults[] = {
        {WRITE "00000102 0000000000001000 ff", 0x1100},
        {WRITE "00000101 0000000000000fff ffff", 0x1101},
        {WRITE "00000101 000000000000101f ffff", 0x1101},
        {WRITE "00000101 ffffffffffffffff ffff", 0x1101},
        {WRITE "00000202 0000000000000000 ff", 0x0102},
        {"c2 40 00000101 0000000000001000 ff", 0x1104},
        {"c1 80 00000101 0000000000001000 ff", 0x0205},
        {"c1 43 00000101 0000000000001000 ff", 0x0206},
        {WRITE "00000101 00000000000010", 0x02ff},
        {"", 0x02ff},
        {READ_OF("00000001 00000303 0000000000000000"), 0x0100},
        {READ_OF("00000009 00000202 0000000000000000"), 0x0101},
        {READ_OF("ffffffff 00000101 0000000000001001"), 0x0101},
        {READ_OF("00000002 00000202 ffffffffffffffff"), 0x0101},
        {READ_OF("00000001 00000202"), 0x02ff},
        {READ_RESPONSE "00000002 0000000000000000 ffffffff", 0x1100},
        {READ_RESPONSE "00000001 0000000000000001 ffffff", 0x1101},
        {READ_RESPONSE "00000001 0000000000000000 ffffffffff", 0x1101},
        {READ_RESPONSE "00000001 0000000000000000 ffffff", 0x02ff},
        {SEND "00000002 00000000 ff", 0x1203},
        {SEND "00000001 00000001 ff", 0x1204},
        {"41 43 00000000 00000003 00000001 00000000 ff", 0x1201},
        {"40 43 00000000 00000000 00000001 00000000 ff", 0x1206},
        {"41 44 00000101 00000000 00000001 00000000 ff", 0x0206}, /* Send with Invalidate */
        {"41 4a 00000000 00000001 00000001 00000000 ff", 0x0206}, /* RFC 7306's atomics */
    };
    for (size_t i = 0; i < FSP_COUNT_OF(faults); i++) {
        connect_stream(i % 2);
        start_read();
        assert_terminates(hex("%s", faults[i].segment), faults[i].error);
    }
}

Test(rdmap, limits_are_enforced)
{
    connect_stream(false);
    assert_terminates(hex(READ_RESPONSE "00000001 0000000000000000 ff"), 0x0206);

    struct bytes overlong = hex(SEND "00000001 00000000");
    overlong.length += FSP_RDMAP_LONGEST_SEND + 1;
    connect_stream(false);
    assert_terminates(overlong, 0x1205);

#define NUMBERED_READ READ_REQUEST "%08x %032x 00000001 00000202 0000000000000000"
    connect_stream(false);
    cr_assert(receive(hex(NUMBERED_READ, 1, 0)) == FSP_OK);
    cr_assert(receive(hex(NUMBERED_READ, 2, 0)) == FSP_OK);
    assert_terminates(hex(NUMBERED_READ, 3, 0), 0x1202);
}

Test(rdmap, a_terminate_quotes_the_headers)
{
    connect_stream(true);
    receive(hex(WRITE "00000999 0000000000000001 aabbcc"));
    assert_output(hex(TERMINATE "1100 c000 0011" WRITE "00000999 0000000000000001"));
    connect_stream(true);
    receive(hex(READ_OF("00000001 00000303 0000000000000000")));
    assert_output(hex(TERMINATE "0100 e000 002e" READ_OF("00000001 00000303 0000000000000000")));
}

Test(rdmap, a_terminate_is_explained_and_not_answered)
{
    connect_stream(true);
    cr_assert_eq(receive(hex(TERMINATE "1101 0000")), FSP_FAILED);
    cr_assert(strstr(fsp_reason(), "a range outside its region (Terminate 1101)"));
    cr_assert_eq(take_output().length, 0);
}

Test(rdmap, no_damaged_bit_is_placed)
{
    const struct bytes good = frame_of(hex(WRITE "00000101 0000000000001000 0102030405"), true);
    for (size_t bit = 0; bit < 8 * good.length; bit++) {
        struct bytes damaged = good;
        damaged.data[bit / 8] ^= 1 << bit % 8;
        open_stream(true, false);
        const bool seems_longer = damaged.data[0] > 0 || damaged.data[1] > good.data[1] + 3;
        cr_assert_eq(receive_frame(&damaged), seems_longer ? FSP_OK : FSP_INVALID, "bit %zu", bit);
        if (!seems_longer)
            assert_output(hex(TERMINATE "2002 0000"));
        assert_untouched();
    }
}
