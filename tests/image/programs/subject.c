/* Usage: subject SCENARIO [ARGUMENT]...
 * The program that the tests save. It prints "continued" or "restarted" if all its checks pass. */
#include "tests/image/programs/subject.h"

static uint64_t next_word(uint64_t *state)
{
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return *state ^ *state >> 29;
}

void fill(void *bytes, size_t size, uint64_t seed)
{
    for (uint64_t *word = bytes; size >= sizeof *word; size -= sizeof *word)
        *word++ = next_word(&seed);
}

bool is_filled(const void *bytes, size_t size, uint64_t seed)
{
    for (const uint64_t *word = bytes; size >= sizeof *word; size -= sizeof *word)
        if (*word++ != next_word(&seed))
            return false;
    return true;
}

char *map_anonymous(size_t size, int flags)
{
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | flags, -1, 0);
    CHECK(memory != MAP_FAILED);
    return memory;
}

pthread_t start_thread(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, body, argument) == 0);
    return thread;
}

int main(int argc, char **argv)
{
    run_scenario(argc, argv);
    puts(was_restarted() ? "restarted" : "continued");
}
