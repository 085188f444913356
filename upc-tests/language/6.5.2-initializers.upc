/* Initializers of shared objects, and the addresses of shared objects as constants (6.5.2). */
#include "check.h"

struct link {
    int weight;
    shared [3] int *target;
    double rest[2];
};

shared [3] int numbers[4 * THREADS] = {10, 11, 12, 13};
shared [2] short table[2][THREADS][3] = {{{1, 2, 3}}, [1][0][2] = 6};
shared [] char text[] = "text", braced_text[] = {"ab"};
shared int one_each[THREADS] = {1, 2, 3, 4};
const shared [] double constants[] = {0.5, 1.5}, after_constants = 2.5;
shared struct link root = {1, &numbers[2], {0, 0}};

shared [3] int *last = &numbers[4 * THREADS - 1], *const second = numbers + 1;
shared [] double *member = &root.rest[1];
shared int *reset = (shared int *)&numbers[1];
shared [2] short (*second_plane)[THREADS][3] = table + 1;
shared [3] int *shared shared_address = &numbers[3];
shared struct link links[2 * THREADS] = {{.target = numbers}, {5, &numbers[1], {0, 0}}};
const struct link private_links[] = {[1] = {2, numbers + 2, {0, 0}}, [2].target = NULL};
shared void *nulls[3] = {0}, *generic[] = {NULL, &root, 0};

static void arrays_get_their_values(void)
{
    for (int i = 0; i < 4 * THREADS; i++)
        CHECK(numbers[i] == (i < 4 ? 10 + i : 0));
    for (int i = 0; i < THREADS && i < 4; i++)
        CHECK(one_each[i] == i + 1);
    CHECK(table[0][0][2] == 3 && table[1][0][2] == 6 && table[1][THREADS - 1][0] == 0);
    CHECK(sizeof text == 5 && text[3] == 't' && sizeof braced_text == 3 && braced_text[1] == 'b');
    CHECK(constants[1] == 1.5 && after_constants == 2.5);
}

static void addresses_are_constants(void)
{
    static shared [3] int *inside = &numbers[2] - 1;
    CHECK(last == numbers + 4 * THREADS - 1 && upc_phaseof(last) == (size_t)(4 * THREADS - 1) % 3);
    CHECK(*second == 11 && inside == second && member == root.rest + 1 && *root.target == 12);
    CHECK(*reset == 11 && upc_phaseof(reset) == 0 && (*second_plane)[0][2] == 6);
    CHECK(*shared_address == 13 && *links[0].target == 10 && *links[1].target == 11);
    CHECK(*private_links[1].target == 12 && sizeof private_links == 3 * sizeof(struct link));
    CHECK(!nulls[2] && !generic[0] && generic[1] == &root && sizeof generic == 3 * sizeof *generic);
}

#pragma GCC diagnostic ignored "-Wmissing-braces"
struct link flat[] = {1, 0, 2, 3, 4, &numbers[1], 5, 6};

static void omitted_braces_count_a_pointer_as_one_value(void)
{
    struct link automatic[] = {1, NULL, 2, 3, numbers[0], &numbers[MYTHREAD], 5, 6};
    CHECK(sizeof flat == 2 * sizeof *flat && sizeof automatic == sizeof flat);
    CHECK(!flat[0].target && flat[0].rest[1] == 3 && *flat[1].target == 11 && flat[1].rest[0] == 5);
    CHECK(automatic[1].weight == 10 && automatic[1].target == numbers + MYTHREAD);
    CHECK((struct link){.target = numbers}.target == (shared [3] int *){numbers});
}

#pragma GCC diagnostic ignored "-Woverride-init"
shared char names[2][4 * THREADS] = {"abc", "def"};
shared [3] int *overridden[] = {numbers, numbers, [0] = numbers + 1, NULL};
struct link replaced[] = {[0].target = numbers, [0] = {.weight = 1}};

static void strings_fill_rows_and_the_last_value_counts(void)
{
    CHECK(names[0][2] == 'c' && names[1][2] == 'f');
    CHECK(overridden[0] == numbers + 1 && !overridden[1] && !replaced[0].target);
}

int main(void)
{
    RUN(arrays_get_their_values);
    RUN(addresses_are_constants);
    RUN(omitted_braces_count_a_pointer_as_one_value);
    RUN(strings_fill_rows_and_the_last_value_counts);
    return passed();
}
