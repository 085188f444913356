/* GASNet-EX's active messages. Include gasnetex.h. */
#ifndef FARSPAN_GASNET_MESSAGES_H
#define FARSPAN_GASNET_MESSAGES_H

typedef struct farspan_gasnet_token *gex_Token_t;
typedef uint8_t gex_AM_Index_t;
typedef int32_t gex_AM_Arg_t;
#ifdef __cplusplus
typedef void (*gex_AM_Fn_t)();
#else
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wstrict-prototypes"
typedef void (*gex_AM_Fn_t)();
#pragma GCC diagnostic pop
#endif

typedef struct {
    gex_AM_Index_t gex_index;
    gex_AM_Fn_t gex_fnptr;
    gex_Flags_t gex_flags;
    unsigned int gex_nargs;
    const void *gex_cdata;
    const char *gex_name;
} gex_AM_Entry_t;

#define GEX_AM_INDEX_BASE 128
int gex_EP_RegisterHandlers(gex_EP_t ep, gex_AM_Entry_t *table, size_t count);

typedef struct {
    gex_Rank_t gex_srcrank;
    gex_EP_t gex_ep;
    const gex_AM_Entry_t *gex_entry;
    int gex_is_req;
    int gex_is_long;
} gex_Token_Info_t;

typedef unsigned int gex_TI_t;
#define GEX_TI_SRCRANK 0x01U
#define GEX_TI_EP 0x02U
#define GEX_TI_ENTRY 0x04U
#define GEX_TI_IS_REQ 0x08U
#define GEX_TI_IS_LONG 0x10U
#define GEX_TI_ALL 0x1fU
#define GASNET_SUPPORTS_TI_SRCRANK 1
#define GASNET_SUPPORTS_TI_EP 1
#define GASNET_SUPPORTS_TI_ENTRY 1
#define GASNET_SUPPORTS_TI_IS_REQ 1
#define GASNET_SUPPORTS_TI_IS_LONG 1
gex_TI_t gex_Token_Info(gex_Token_t token, gex_Token_Info_t *info, gex_TI_t mask);

/* The limits are the same on every transport, since a restart may change it. */
#define gex_AM_MaxArgs() 16U
#define gex_AM_LUBRequestMedium() ((size_t)65536)
#define gex_AM_LUBRequestLong() ((size_t)1 << 30)
#define gex_AM_LUBReplyMedium() gex_AM_LUBRequestMedium()
#define gex_AM_LUBReplyLong() gex_AM_LUBRequestLong()

#define FARSPAN_GASNET_DEFINE_LIMIT(name, limit, unused, ...)                                    \
    FARSPAN_GASNET_INLINE size_t name(__VA_ARGS__, const gex_Event_t *lc_opt, gex_Flags_t flags, \
                                      unsigned int count)                                        \
    {                                                                                            \
        GASNETT_UNUSED_ARGS3(unused, lc_opt, count);                                             \
        return GEX_FLAG_AM_PREPARE_LEAST_ALLOC & flags ? gex_AM_LUBRequestMedium() : (limit);    \
    }
#define FARSPAN_GASNET_DEFINE_LIMITS(size)                                                        \
    FARSPAN_GASNET_DEFINE_LIMIT(gex_AM_MaxRequest##size, gex_AM_LUBRequest##size(), (tm && rank), \
                                gex_TM_t tm, gex_Rank_t rank)                                     \
    FARSPAN_GASNET_DEFINE_LIMIT(gex_AM_MaxReply##size, gex_AM_LUBReply##size(), (tm && rank),     \
                                gex_TM_t tm, gex_Rank_t rank)                                     \
    FARSPAN_GASNET_DEFINE_LIMIT(gex_Token_MaxReply##size, gex_AM_LUBReply##size(), token,         \
                                gex_Token_t token)
FARSPAN_GASNET_DEFINE_LIMITS(Medium)
FARSPAN_GASNET_DEFINE_LIMITS(Long)

struct farspan_gasnet_message {
    const char *call;
    gex_Flags_t category; /* GEX_FLAG_AM_SHORT, _MEDIUM or _LONG */
    gex_AM_Index_t handler;
    const void *payload;
    size_t length;
    void *dest;
    const gex_AM_Arg_t *arguments; /* their number comes first */
};

typedef struct farspan_gasnet_draft *gex_AM_SrcDesc_t;

/* These are done with the payload when they return. */
void farspan_gasnet_request(const struct farspan_gasnet_message *message, gex_TM_t tm,
                            gex_Rank_t rank);
void farspan_gasnet_reply(const struct farspan_gasnet_message *message, gex_Token_t token);
void farspan_gasnet_commit(const struct farspan_gasnet_message *message, gex_AM_SrcDesc_t draft);

FARSPAN_GASNET_INLINE int farspan_gasnet_names_event(const gex_Event_t *lc_opt)
{
    return (uintptr_t)lc_opt > (uintptr_t)GEX_EVENT_GROUP;
}

FARSPAN_GASNET_INLINE int farspan_gasnet_sent(gex_Event_t *lc_opt)
{
    if (farspan_gasnet_names_event(lc_opt))
        *lc_opt = GEX_EVENT_INVALID;
    return 0;
}

/* Every call exists for 0 to 16 arguments, named a0, a1 and so on. */
#define FARSPAN_GASNET_LIST_0(each)
#define FARSPAN_GASNET_LIST_1(each) FARSPAN_GASNET_LIST_0(each) each(0)
#define FARSPAN_GASNET_LIST_2(each) FARSPAN_GASNET_LIST_1(each) each(1)
#define FARSPAN_GASNET_LIST_3(each) FARSPAN_GASNET_LIST_2(each) each(2)
#define FARSPAN_GASNET_LIST_4(each) FARSPAN_GASNET_LIST_3(each) each(3)
#define FARSPAN_GASNET_LIST_5(each) FARSPAN_GASNET_LIST_4(each) each(4)
#define FARSPAN_GASNET_LIST_6(each) FARSPAN_GASNET_LIST_5(each) each(5)
#define FARSPAN_GASNET_LIST_7(each) FARSPAN_GASNET_LIST_6(each) each(6)
#define FARSPAN_GASNET_LIST_8(each) FARSPAN_GASNET_LIST_7(each) each(7)
#define FARSPAN_GASNET_LIST_9(each) FARSPAN_GASNET_LIST_8(each) each(8)
#define FARSPAN_GASNET_LIST_10(each) FARSPAN_GASNET_LIST_9(each) each(9)
#define FARSPAN_GASNET_LIST_11(each) FARSPAN_GASNET_LIST_10(each) each(10)
#define FARSPAN_GASNET_LIST_12(each) FARSPAN_GASNET_LIST_11(each) each(11)
#define FARSPAN_GASNET_LIST_13(each) FARSPAN_GASNET_LIST_12(each) each(12)
#define FARSPAN_GASNET_LIST_14(each) FARSPAN_GASNET_LIST_13(each) each(13)
#define FARSPAN_GASNET_LIST_15(each) FARSPAN_GASNET_LIST_14(each) each(14)
#define FARSPAN_GASNET_LIST_16(each) FARSPAN_GASNET_LIST_15(each) each(15)
#define FARSPAN_GASNET_PARAMETER(index) , gex_AM_Arg_t a##index
#define FARSPAN_GASNET_ARGUMENT(index) , a##index
#define FARSPAN_GASNET_PARAMETERS(count) FARSPAN_GASNET_LIST_##count(FARSPAN_GASNET_PARAMETER)
#define FARSPAN_GASNET_ARGUMENTS(count) FARSPAN_GASNET_LIST_##count(FARSPAN_GASNET_ARGUMENT)

/* clang-format off */
#define FARSPAN_GASNET_EACH_COUNT(define)                                                      \
    define(0) define(1) define(2) define(3) define(4) define(5) define(6) define(7) define(8)  \
    define(9) define(10) define(11) define(12) define(13) define(14) define(15) define(16)

#define FARSPAN_GASNET_SEND(count, category, payload, length, dest, send, ...)                 \
    const gex_AM_Arg_t arguments[] = {count FARSPAN_GASNET_ARGUMENTS(count)};                  \
    const struct farspan_gasnet_message message = {                                            \
        __func__, GEX_FLAG_AM_##category, handler, payload, length, dest, arguments};          \
    farspan_gasnet_##send(&message, __VA_ARGS__)

/* `to` is the parameters that name the target, in parentheses; the rest passes them on. */
#define FARSPAN_GASNET_SPREAD(...) __VA_ARGS__
#define FARSPAN_GASNET_DEFINE_SENDS(count, Kind, to, ...)                                      \
    FARSPAN_GASNET_INLINE int gex_AM_##Kind##Short##count(                                     \
        FARSPAN_GASNET_SPREAD to, gex_AM_Index_t handler,                                      \
        gex_Flags_t flags FARSPAN_GASNET_PARAMETERS(count))                                    \
    {                                                                                          \
        FARSPAN_GASNET_SEND(count, SHORT, NULL, 0, NULL, __VA_ARGS__);                         \
        return (void)flags, 0;                                                                 \
    }                                                                                          \
    FARSPAN_GASNET_INLINE int gex_AM_##Kind##Medium##count(                                    \
        FARSPAN_GASNET_SPREAD to, gex_AM_Index_t handler, const void *source, size_t length,   \
        gex_Event_t *lc_opt, gex_Flags_t flags FARSPAN_GASNET_PARAMETERS(count))               \
    {                                                                                          \
        FARSPAN_GASNET_SEND(count, MEDIUM, source, length, NULL, __VA_ARGS__);                 \
        return (void)flags, farspan_gasnet_sent(lc_opt);                                       \
    }                                                                                          \
    FARSPAN_GASNET_INLINE int gex_AM_##Kind##Long##count(                                      \
        FARSPAN_GASNET_SPREAD to, gex_AM_Index_t handler, const void *source, size_t length,   \
        void *dest, gex_Event_t *lc_opt, gex_Flags_t flags FARSPAN_GASNET_PARAMETERS(count))   \
    {                                                                                          \
        FARSPAN_GASNET_SEND(count, LONG, source, length, dest, __VA_ARGS__);                   \
        return (void)flags, farspan_gasnet_sent(lc_opt);                                       \
    }

/* The rest is the parameters that describe the payload. */
#define FARSPAN_GASNET_DEFINE_COMMITS(count, name, category, dest, ...)                        \
    FARSPAN_GASNET_INLINE void gex_AM_Commit##name##count(                                     \
        gex_AM_SrcDesc_t draft, gex_AM_Index_t handler,                                        \
        __VA_ARGS__ FARSPAN_GASNET_PARAMETERS(count))                                          \
    {                                                                                          \
        FARSPAN_GASNET_SEND(count, category, NULL, length, dest, commit, draft);               \
    }                                                                                          \
    FARSPAN_GASNET_INLINE int gex_AM_Commit##name##count##_v2(                                 \
        gex_AM_SrcDesc_t draft, gex_AM_Index_t handler, __VA_ARGS__,                           \
        gex_Flags_t flags FARSPAN_GASNET_PARAMETERS(count))                                    \
    {                                                                                          \
        FARSPAN_GASNET_SEND(count, category, NULL, length, dest, commit, draft);               \
        return (void)flags, 0;                                                                 \
    }

#define FARSPAN_GASNET_DEFINE_MESSAGES(count)                                                  \
    FARSPAN_GASNET_DEFINE_SENDS(count, Request, (gex_TM_t tm, gex_Rank_t rank), request, tm, rank) \
    FARSPAN_GASNET_DEFINE_SENDS(count, Reply, (gex_Token_t token), reply, token)               \
    FARSPAN_GASNET_DEFINE_COMMITS(count, RequestMedium, MEDIUM, NULL, size_t length)           \
    FARSPAN_GASNET_DEFINE_COMMITS(count, ReplyMedium, MEDIUM, NULL, size_t length)             \
    FARSPAN_GASNET_DEFINE_COMMITS(count, RequestLong, LONG, dest, size_t length, void *dest)   \
    FARSPAN_GASNET_DEFINE_COMMITS(count, ReplyLong, LONG, dest, size_t length, void *dest)
FARSPAN_GASNET_EACH_COUNT(FARSPAN_GASNET_DEFINE_MESSAGES)

/* Without a number in its name, a call counts its arguments. `...` starts one before them. */
#define FARSPAN_GASNET_PICK(z, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, count, ...) count
#define FARSPAN_GASNET_PASTE(name, count, suffix) gex_AM_##name##count##suffix
#define FARSPAN_GASNET_NAME(name, count, suffix) FARSPAN_GASNET_PASTE(name, count, suffix)
#define FARSPAN_GASNET_COUNTED(name, suffix, ...)                                              \
    FARSPAN_GASNET_NAME(name, FARSPAN_GASNET_PICK(__VA_ARGS__, 16, 15, 14, 13, 12, 11, 10, 9,  \
                                                  8, 7, 6, 5, 4, 3, 2, 1, 0, ~), suffix)
#define gex_AM_RequestShort(a, b, c, ...) \
    FARSPAN_GASNET_COUNTED(RequestShort, , __VA_ARGS__)(a, b, c, __VA_ARGS__)
#define gex_AM_RequestMedium(a, b, c, d, e, f, ...) \
    FARSPAN_GASNET_COUNTED(RequestMedium, , __VA_ARGS__)(a, b, c, d, e, f, __VA_ARGS__)
#define gex_AM_RequestLong(a, b, c, d, e, f, g, ...) \
    FARSPAN_GASNET_COUNTED(RequestLong, , __VA_ARGS__)(a, b, c, d, e, f, g, __VA_ARGS__)
#define gex_AM_ReplyShort(a, b, ...) \
    FARSPAN_GASNET_COUNTED(ReplyShort, , __VA_ARGS__)(a, b, __VA_ARGS__)
#define gex_AM_ReplyMedium(a, b, c, d, e, ...) \
    FARSPAN_GASNET_COUNTED(ReplyMedium, , __VA_ARGS__)(a, b, c, d, e, __VA_ARGS__)
#define gex_AM_ReplyLong(a, b, c, d, e, f, ...) \
    FARSPAN_GASNET_COUNTED(ReplyLong, , __VA_ARGS__)(a, b, c, d, e, f, __VA_ARGS__)
#define gex_AM_CommitRequestMedium(a, b, ...) \
    FARSPAN_GASNET_COUNTED(CommitRequestMedium, , __VA_ARGS__)(a, b, __VA_ARGS__)
#define gex_AM_CommitReplyMedium(a, b, ...) \
    FARSPAN_GASNET_COUNTED(CommitReplyMedium, , __VA_ARGS__)(a, b, __VA_ARGS__)
#define gex_AM_CommitRequestLong(a, b, c, ...) \
    FARSPAN_GASNET_COUNTED(CommitRequestLong, , __VA_ARGS__)(a, b, c, __VA_ARGS__)
#define gex_AM_CommitReplyLong(a, b, c, ...) \
    FARSPAN_GASNET_COUNTED(CommitReplyLong, , __VA_ARGS__)(a, b, c, __VA_ARGS__)
#define gex_AM_CommitRequestMedium_v2(a, b, c, ...) \
    FARSPAN_GASNET_COUNTED(CommitRequestMedium, _v2, __VA_ARGS__)(a, b, c, __VA_ARGS__)
#define gex_AM_CommitReplyMedium_v2(a, b, c, ...) \
    FARSPAN_GASNET_COUNTED(CommitReplyMedium, _v2, __VA_ARGS__)(a, b, c, __VA_ARGS__)
#define gex_AM_CommitRequestLong_v2(a, b, c, d, ...) \
    FARSPAN_GASNET_COUNTED(CommitRequestLong, _v2, __VA_ARGS__)(a, b, c, d, __VA_ARGS__)
#define gex_AM_CommitReplyLong_v2(a, b, c, d, ...) \
    FARSPAN_GASNET_COUNTED(CommitReplyLong, _v2, __VA_ARGS__)(a, b, c, d, __VA_ARGS__)
/* clang-format on */

/* Negotiated payloads */

#define GEX_AM_SRCDESC_NO_OP ((gex_AM_SrcDesc_t)0)
#define GASNET_SUPPORTS_AM_COMMIT_V2 20240906L
#define GASNET_SUPPORTS_AM_CANCEL 20240418L

gex_AM_SrcDesc_t gex_AM_PrepareRequestMedium(gex_TM_t tm, gex_Rank_t rank, const void *buffer,
                                             size_t least, size_t most, gex_Event_t *lc_opt,
                                             gex_Flags_t flags, unsigned int count);
gex_AM_SrcDesc_t gex_AM_PrepareReplyMedium(gex_Token_t token, const void *buffer, size_t least,
                                           size_t most, gex_Event_t *lc_opt, gex_Flags_t flags,
                                           unsigned int count);
gex_AM_SrcDesc_t gex_AM_PrepareRequestLong(gex_TM_t tm, gex_Rank_t rank, const void *buffer,
                                           size_t least, size_t most, void *dest,
                                           gex_Event_t *lc_opt, gex_Flags_t flags,
                                           unsigned int count);
gex_AM_SrcDesc_t gex_AM_PrepareReplyLong(gex_Token_t token, const void *buffer, size_t least,
                                         size_t most, void *dest, gex_Event_t *lc_opt,
                                         gex_Flags_t flags, unsigned int count);
void *gex_AM_SrcDescAddr(gex_AM_SrcDesc_t draft);
size_t gex_AM_SrcDescSize(gex_AM_SrcDesc_t draft);
int farspan_gasnet_cancel(gex_AM_SrcDesc_t draft, gex_Flags_t flags);
#define gex_AM_CancelRequestMedium farspan_gasnet_cancel
#define gex_AM_CancelReplyMedium farspan_gasnet_cancel
#define gex_AM_CancelRequestLong farspan_gasnet_cancel
#define gex_AM_CancelReplyLong farspan_gasnet_cancel

#endif
