/* A bump allocator, and the strings made with it. */
#include "upcc/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

struct chunk {
    struct chunk *previous; /* so that leak checkers find it */
    _Alignas(max_align_t) char bytes[];
};

void *fsp_arena_allocate(size_t size)
{
    static struct chunk *chunk;
    static size_t used, capacity;
    size = fsp_align_up(size, _Alignof(max_align_t));
    if (!chunk || size > capacity - used) {
        capacity = FSP_MAX(size, FSP_MIB);
        struct chunk *fresh = fsp_allocate_zeroed(1, sizeof *fresh + capacity);
        fresh->previous = chunk;
        chunk = fresh;
        used = 0;
    }
    used += size;
    return chunk->bytes + used - size;
}

char *fsp_format(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, values) + 1;
    va_end(values);
    char *text = fsp_arena_allocate(size);
    va_start(values, format);
    vsnprintf(text, size, format, values);
    va_end(values);
    return text;
}

char *fsp_copy_text(const char *text, size_t length)
{
    return memcpy(fsp_arena_allocate(length + 1), text, length);
}

bool fsp_is_among(const char *word, const char *list)
{
    const size_t length = strlen(word);
    for (const char *end; *list; list = *end ? end + 1 : end) {
        end = strchrnul(list, ' ');
        if ((size_t)(end - list) == length && memcmp(list, word, length) == 0)
            return true;
    }
    return false;
}
