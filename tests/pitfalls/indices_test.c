// Index arithmetic that compilers are known to get wrong.
#include <string.h>
#include <sys/mman.h>

#include "tests/pitfalls/formula.h"

TEST(a_negative_dividend_is_floored) {
    EXPECT_FLOATS(RUN("X: f32[13]; Y[i:-2..3] = X[(6*i + 1)/2 + 6]", iota(context, 13)),
                  FLOATS(0, 3, 6, 9, 12));
}

TEST(a_reversed_index_keeps_its_quotient_and_remainder) {
    EXPECT_FLOATS(RUN("X: f32[4]; Y[i:8] = X[((7 - i)/2) % 4]", iota(context, 4)),
                  FLOATS(3, 3, 2, 2, 1, 1, 0, 0));
}

TEST(a_remainder_wraps_inside_a_vector) {
    EXPECT_FLOATS(RUN("X: f32[10]; Y[b:2..5, j:8] = X[(2*b + j) % 10]", iota(context, 10)),
                  FLOATS(4, 5, 6, 7, 8, 9, 0, 1, 6, 7, 8, 9, 0, 1, 2, 3, 8, 9, 0, 1, 2, 3, 4, 5));
}

TEST(a_parity_keeps_its_sign) {
    EXPECT_FLOATS(RUN("X: f32[2]; Y[i:35] = X[1 - i%2]", iota(context, 2)),
                  repeat(context, FLOATS(1, 0), 35));
}

// Reads the last 35 elements of the first and last rows. Only their pages are ever backed.
static void expect_far_rows(Context *context, int rows, int columns) {
    enum { WIDTH = 35 };
    const texc_kernel *kernel =
        compile_formula(context, format(context, "X: f32[%d, %d]; Y[i:2, j:%d] = X[%d*i, j + %d]",
                                        rows, columns, WIDTH, rows - 1, columns - WIDTH));
    size_t elements = (size_t)rows * (size_t)columns;
    float *matrix = mmap(NULL, elements * sizeof(float), PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (!EXPECT(matrix != MAP_FAILED, "cannot reserve %zu floats", elements))
        return;
    Floats planted = iota(context, 2 * WIDTH), found = repeat(context, FLOATS(-1), 2 * WIDTH);
    for (int j = 0; j < WIDTH; j++) {
        matrix[columns - WIDTH + j] = planted.items[j];
        matrix[elements - WIDTH + j] = planted.items[WIDTH + j];
    }
    run_kernel(context, kernel, (const void *[]){matrix}, found.items);
    munmap(matrix, elements * sizeof(float));
    EXPECT_FLOATS(found, planted);
}

TEST(offsets_reach_past_two_to_the_31_bytes) {
    expect_far_rows(context, 150, 3700000);
}

TEST(offsets_reach_past_two_to_the_31_elements) {
    expect_far_rows(context, 46341, 46341);
}

static const char *doubling_chain(Context *context, int stages) {
    Text source = {0};
    append(context, &source, "T0: f32[%d]\n", 34 + stages);
    for (int i = 1; i <= stages; i++)
        append(context, &source, "T%d[i:%d] = T%d[i] + T%d[i + 1]\n", i, 34 + stages - i, i - 1,
               i - 1);
    return source.chars;
}

static size_t length_when_simplified(const char *source) {
    texc_program *program = texc_program_parse(source, strlen(source), NULL, NULL);
    char *text = texc_program_show(program, "simplified", NULL, NULL);
    size_t length = text ? strlen(text) : 0;
    texc_string_free(text);
    texc_program_free(program);
    return length;
}

TEST(a_chain_of_doubling_stages_is_not_expanded) {
    EXPECT_FLOATS(RUN(doubling_chain(context, 30), repeat(context, FLOATS(1), 64)),
                  repeat(context, FLOATS(0x1p30F), 34));
    size_t once = length_when_simplified(doubling_chain(context, 30));
    size_t tenfold = length_when_simplified(doubling_chain(context, 300));
    EXPECT(tenfold > once && tenfold < 15 * once, "%zu characters become %zu", once, tenfold);
}
