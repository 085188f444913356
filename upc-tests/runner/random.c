/* Writes random loops over shared data, mixed with strict accesses and library calls, and compares
 * optimized runs with one that has neither strips nor a cache. scenarios/random.h is their frame.
 * In a pattern, a capital letter after $ stands for a random text of that kind. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/compiler.h"
#include "upc-tests/runner/upcc.h"

struct writer {
    FILE *file;
    unsigned seed;
    int depth;
    const char *block; /* of this kernel's pointers p and q */
    bool is_eventful;  /* its loops may call and synchronize */
    bool may_jump, has_inner;
};

/* The counter i runs from 8 to 378 at most, so these stay below 2100. */
static const char *const indexes[] = {
    "i",
    "i",
    "i",
    "i",
    "i + 1",
    "i - 1",
    "i - 3",
    "offset + i",
    "i + offset",
    "offset + i + 1",
    "2 * i",
    "2 * i + 1",
    "1200 - i",
    "i * step",
    "i * THREADS",
    "(i + 1) % (end + 1)",
    "(i + 1090) % 1100",
    "offset",
    "MYTHREAD",
    "7",
    "(unsigned)i - 8u",
    "k",
    "(long)i * 5 - 40",
    "sum % 300",
    "buffer[i] & 63",
    "(unsigned char)w40[i]",
    "i / 2",
    "i + (sum & 3)",
    "a->offset + i",
    "i / width * 20 + i % width",
    "(i + 3) / 32 * 64 + (i + 3) % 32",
    "i % width",
    "i > 100 ? i - 1 : 20",
    "i == 50 ? 900 : i + 1",
    "i + 1 >= end ? i + 1 - begin : i + 1",
    "place_of(i, 1)",
    "offset_in(a) + place_of(i, step)",
};

static const char *const inner_indexes[] = {"i + j",      "i * 5 + j",   "j", "i - j",
                                            "offset + j", "j * 200 + i", "i"};

static const char *const places[] = {
    "w1[$I]",
    "w3[$I]",
    "w40[$I]",
    "w600[$I]",
    "w0[$I]",
    "p[$I]",
    "p[$I]",
    "p[$I]",
    "q[$I]",
    "q[buffer[i] % (100 + offset) / 2]",
    "part[w1[i] / 3 % (200 + offset) / 2 + i]",
    "q[$I]",
    "(*(q + ($I)))",
    "part[$I]",
    "part[$I]",
    "parts[MYTHREAD][$I]",
    "parts[NEXT_THREAD][$I]",
    "narrow[$I]",
    "records[$I].a",
    "records[$I].b",
    "records[$I].d[1]",
    "records[$I].d[sum & 1]",
    "few[$I].c",
    "few[$I].a",
    "(few + ($I))->b",
    "rows[$I][2]",
    "rows[i][$J]",
    "rows[i - 1][$J]",
    "scalar",
    "settings.b",
    "table[sum % 16]",
    "own[MYTHREAD]",
    "local[$I]",
    "buffer[$I]",
    "global_sum",
    "(*walker)",
    "walker[1]",
    "((shared [] unsigned *)part)[$I]",
    "(*here)",
    "parts[i / half][i % half]",
    "known_parts[i / half][i % half + 1]",
    "(*cell($I))",
};

static const char *const runs[] = {"p[i]",   "q[i]", "*walker", "local[i + 1]", "part[i + offset]",
                                   "w600[i]"};

static const char *const statements[] = {
    "$P = $V;",
    "$P = $V;",
    "$P = $V;",
    "$P += $V;",
    "$P ^= $V;",
    "$P++;",
    "sum = mix(sum) + $V;",
    "sum += $V;",
    "if ($V & 1) $S",
    "if (i % 7 == 0) $S else $S",
    "$S $S",
    "{ record copy = records[$I]; sum += copy.a + copy.c; }",
    "few[$I] = records[$I];",
    "{ records[i].b = sum; records[i].c = i; }",
    "{ p[2 * i] = i; p[2 * i + 1] = sum; }",
    "switch (i & 3) { case 0: $S break; default: $S }",
    "if ($V & 3) p[i] = sum; else p[i] = 7;",
    "if ($V & 1) few[i].b++; else few[i].a = sum;",
    "if (sum & 1 && kept < 2000) local[kept++] = $V;",
    "store($I, $V);",
    "if ($V == 1234567) printf(\"%d\\n\", i);",
    "exchange($I, $I);",
    "$L",
    "$L",
    "$X",
    "$E",
    "$E",
};

static const char *const values[] = {"$P",
                                     "$P",
                                     "$P + $P",
                                     "(word)i",
                                     "mix($P)",
                                     "3 * $P + sum",
                                     "(i & 1 ? $P : 5)",
                                     "fetch(part, $I)",
                                     "fetch_or($I, sum)"};

static const char *const tests[] = {
    "w600[i] % 401", "*walker % 307",        "(sum += part[i]) % 499", "(p[i] = sum + i) % 601",
    "scalar != 3",   "fetch(part, i) % 701", "i < global_end - 3"};

static const char *const inner_loops[] = {
    "for (j = 0; j < ROW; j++) $S",
    "for (int j = 5; j >= 1; j--) $S",
    "for (j = 1; j <= step; j++) $S",
    "for (j = 0; j < i % 6; j++) $S",
    "for (j = 0; j < 6; j += 2) $S",
    "for (j = 0; j < step - 1; j++) $S",
    "for (j = 0; j < 6; j++) { $S if (sum % 5 == 0) break; }",
    "for (j = 0; j < ROW && j < 300 - i; j++) $S",
};

static const char *const jumps[] = {"if (i == 200) break;", "if (i % 5 == 0) continue;",
                                    "if ($V % 251 == 0) return sum + i;"};

static const char *const events[] = {
    "beacon = sum;",
    "sum += beacon;",
    "upc_fence;",
    "sum += through_a_call(&w40[$I]);",
    "upc_memput(&part[$I], &sum, sizeof sum);",
    "upc_memset(&w600[$I], i, sizeof(word));",
    "{ word got; upc_memget(&got, &p[$I], sizeof got); sum += got; }",
    "upc_memcpy(&w0[$I], &w3[$I], sizeof(word));",
    "upc_sync(upc_memput_nb(&q[$I], &sum, sizeof sum));",
    "upc_atomic_relaxed(domain, NULL, UPC_ADD, &part[$I], &sum, NULL);",
    "if (i % 64 == 0) { upc_lock(lock); $P += 2; upc_unlock(lock); }",
};

/* Each is followed by the rest of a body, and by what it has after an @. */
static const char *const headers[] = {
    "for (i = begin; i < end; i++) {",
    "for (i = begin; i < end; i++, walker++) {",
    "for (i = begin; i <= a->end; ++i) { walker++;",
    "for (i = begin; shared_end > i; i += step) {",
    "for (i = end; i >= begin; i--) {",
    "for (i = begin + MYTHREAD; i < global_end; i += THREADS) {",
    "for (unsigned i = begin; i != (unsigned)end; i++) {",
    "for (size_t i = begin; i < (size_t)end; i = i + 2) { sum += *walker++;",
    "i = begin; while (i < end) { i++;",
    "i = end; while (i-- > begin) {",
    "for (i = begin; walker < q + end - begin; i++, walker += step) {",
    "upc_forall (i = begin; i < end; i++; &p[i]) {",
    "upc_forall (i = begin; i < end; i++; &p[i]) {",
    "upc_forall (i = begin; i < shared_end; i++; i) {",
    "upc_forall (i = begin; i <= end; i++; &rows[i][0]) {",
    "upc_forall (long i = begin; i < end; i++; &w3[i]) {",
    "upc_forall (i = begin; i < end; i++; &w600[i + offset]) {",
    "i = begin; do { i++; @ while (i < end);",
    "i = end; do { @ while (i-- > begin);",
    "i = begin; do { walker++; @ while (++i < end && $T);",
    "i = begin; do { i++; @ while (++walker < q + end - begin);",
    "for (i = begin; i < end && $T; i++) {",
    "for (i = begin; $T && i < end; i++, walker++, sum += q[i]) {",
    "for (i = begin; i < end; sum += w40[i], i++) {",
    "i = begin; while (i++ < end && *walker++ % 701) {",
    "for (i = begin; 2 * i < 2 * end; i++) {",
    "for (i = begin;; i++) { if (i >= end) break;",
    "upc_forall (i = end; i >= begin; i--$W; &p[i]) {",
    "upc_forall (i = end; i > begin; i--$W; i) {",
    "upc_forall (i = begin; i < end; i += step$W; &p[i]) {",
    "upc_forall (i = begin; i < end; i++$W; i / width) {",
    "upc_forall (i = begin; i < end; i++; i * THREADS / end) {",
    "upc_forall (i = begin; i < end; i++, walker++; walker) {",
    "upc_forall (i = begin; i < end; i++; cell(i + 2)) {",
    "for (i = begin; i < end; i++$W) if (MYTHREAD == i % THREADS) {",
    "for (i = begin; i < end; i++) if (i / width == MYTHREAD) {",
    "for (i = begin; i < end; i++$W) { if (upc_threadof(&p[i]) != MYTHREAD) continue;",
};

#define PICK(writer, list) ((list)[(size_t)rand_r(&(writer)->seed) % FSP_COUNT_OF(list)])

static const char *pattern_for(struct writer *writer, char kind)
{
    switch (kind) {
    case 'I':
        return writer->has_inner && rand_r(&writer->seed) % 3 ? PICK(writer, inner_indexes)
                                                              : PICK(writer, indexes);
    case 'J':
        return writer->has_inner ? "j" : "sum % ROW";
    case 'P':
        return PICK(writer, places);
    case 'R':
        return PICK(writer, runs);
    case 'W':
        return rand_r(&writer->seed) % 2 ? ", walker++" : "";
    case 'T':
        return PICK(writer, tests);
    case 'V':
        return PICK(writer, values);
    case 'L':
        return writer->has_inner ? "$P = $V;" : PICK(writer, inner_loops);
    case 'X':
        return writer->may_jump ? PICK(writer, jumps) : "$P = $V;";
    case 'E':
        return writer->is_eventful ? PICK(writer, events) : "$P += $V;";
    default:
        return writer->depth > 1 ? "$P += $V;" : PICK(writer, statements);
    }
}

static void expand(struct writer *writer, const char *pattern)
{
    for (; *pattern && *pattern != '@'; pattern++) {
        if (*pattern != '$') {
            fputc(*pattern, writer->file);
            continue;
        }
        const char kind = *++pattern, *chosen = pattern_for(writer, kind);
        const bool had_inner = writer->has_inner;
        writer->has_inner |= kind == 'L' && *chosen == 'f';
        writer->depth += kind == 'S';
        fputs(kind == 'S' ? "{ " : "", writer->file);
        expand(writer, chosen);
        fputs(kind == 'S' ? " }" : "", writer->file);
        writer->depth -= kind == 'S';
        writer->has_inner = had_inner;
    }
}

static void write_kernel(struct writer *writer, int number)
{
    static const char *const blocks[] = {"0", "1", "3", "40", "600", "600"};
    writer->block = PICK(writer, blocks);
    writer->is_eventful = rand_r(&writer->seed) % 4 == 0;
    writer->may_jump = rand_r(&writer->seed) % 3 == 0;
    fprintf(writer->file,
            "static word kernel%d(const struct arguments *a)\n{\n"
            "const int begin = a->begin, end = a->end, offset = a->offset, step = a->step;\n"
            "shared [%s] word *p = w%s + a->shifts[0], *q = w%s + a->shifts[1], *walker = q;\n"
            "shared [] word *part = a->part;\nword *local = a->local, sum = 1;\n"
            "const int width = 5 + offset %% 90, half = 190 + offset %% 7;\n"
            "int i = 0, j = 0, kept = 0;\n",
            number, writer->block, writer->block, writer->block);
    const char *header = PICK(writer, headers), *footer = strchr(header, '@');
    expand(writer, header);
    const bool only_copies = rand_r(&writer->seed) % 6 == 0;
    if (only_copies)
        expand(writer, "$R = $R;");
    else
        fputs("const int k = i + offset;\n__typeof__(p) here = &p[k];\n", writer->file);
    for (int count = 1 + rand_r(&writer->seed) % 2; count > 0 && !only_copies; count--)
        expand(writer, "$S\n");
    fputs("}", writer->file);
    expand(writer, footer ? footer + 1 : "");
    fputs("\nreturn sum + (word)(i + j + (walker - q));\n}\n", writer->file);
}

static void write_program(unsigned seed, int kernels)
{
    char *text = NULL;
    size_t length = 0;
    struct writer writer = {.file = open_memstream(&text, &length), .seed = seed};
    fputs("#include \"scenarios/random.h\"\n", writer.file);
    for (int i = 0; i < kernels; i++)
        write_kernel(&writer, i);
    fputs("int main(int argc, char **argv)\n{\n"
          "static word (*const kernels[])(const struct arguments *) = {",
          writer.file);
    for (int i = 0; i < kernels; i++)
        fprintf(writer.file, "kernel%d, ", i);
    fprintf(writer.file, "};\nreturn run_kernels(kernels, %d, argv[1]);\n}\n", kernels);
    fclose(writer.file);
    write_file("random.upc", text);
    free(text);
}

/* Returns what the unoptimized program prints. */
static const char *prepare(unsigned seed, int kernels, int threads)
{
    write_program(seed, kernels);
    assert_success(run(UPCC " -O0 --no-strips random.upc -o plain && " UPCC
                            " -O2 %s random.upc -o optimized",
                       seed % 4 == 3 && threads == 3 ? "-T 3" : ""));
    return assert_success(run("upcrun -n %d --upc-read-ahead off ./plain", threads))->out;
}

static void assert_same(const char *expected, const struct command *job, unsigned seed)
{
    cr_assert_str_eq(job->out, expected, "with FSP_TEST_SEED=%u, the output is\n%s\nand not\n%s",
                     seed, job->out, expected);
}

static unsigned first_seed(void)
{
    const char *seed = getenv("FSP_TEST_SEED");
    return seed ? (unsigned)strtoul(seed, NULL, 10) : 1;
}

Test(random_loops, give_the_same_when_optimized)
{
    const bool is_full = getenv("FSP_TEST_FULL");
    for (unsigned seed = first_seed(); seed < first_seed() + (is_full ? 8 : 1); seed++) {
        const int threads = 2 + (int)(seed % 2);
        const char *expected = prepare(seed, is_full ? 60 : 24, threads);
        assert_same(expected, assert_success(run("upcrun -n %d ./optimized", threads)), seed);
        assert_same(expected,
                    assert_success(run("upcrun -n %d --transport iwarp ./optimized", threads)),
                    seed);
        if (is_full && seed == first_seed())
            assert_same(expected,
                        assert_success(run("upcrun -n %d --transport iwarp --upc-read-ahead off "
                                           "./plain",
                                           threads)),
                        seed);
    }
}

Test(random_loops, give_the_same_through_restarts)
{
    skip_if_sanitized("checkpoints");
    const unsigned seed = first_seed() + 1000;
    const char *expected = prepare(seed, 10, 2);
    struct command *job = start("exec upcrun -n 2 --checkpoint-dir ck ./optimized go >out");
    assert_success(run("until grep -qs ready out; do sleep 0.05; done"));
    for (int i = 0; i < (getenv("FSP_TEST_FULL") ? 12 : 2); i++) {
        assert_success(run("until farspan checkpoint ck 2>/dev/null; do sleep 0.05; done; "
                           "farspan checkpoint ck --stop"));
        finish(job);
        job = start("exec farspan restart ck --transport %s >>out", i % 2 ? "shm" : "iwarp");
    }
    assert_success(run("touch go"));
    assert_success(finish(job));
    assert_same(expected, run("cat out"), seed);
}
