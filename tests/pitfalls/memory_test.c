// Vectors that run past the end of a buffer or assume how it is aligned, and scratch on the stack.
#include <pthread.h>
#include <string.h>

#include "tests/pitfalls/formula.h"

enum { LONGEST = 34 }; // past two of the widest vectors

TEST(a_transpose_stays_inside_its_buffers) {
    for (int rows = 1; rows <= LONGEST; rows++) {
        int columns = rows % 2 ? rows : LONGEST + 2 - rows;
        Floats wanted = iota(context, rows * columns);
        for (int i = 0; i < wanted.count; i++) {
            int position = i % rows * columns + i / rows;
            wanted.items[i] = (float)position;
        }
        const char *source = format(context, "X: f32[%d, %d]; Y[j, i] = X[i, j]", rows, columns);
        EXPECT_FLOATS(RUN(source, iota(context, wanted.count)), wanted);
    }
}

TEST(a_padded_convolution_stays_inside_its_buffers) {
    enum { ROWS = 3, TAPS = 3 };
    for (int width = 1; width <= LONGEST; width++) {
        Floats wanted = repeat(context, FLOATS(0), ROWS * width);
        for (int i = 0; i < wanted.count; i++)
            for (int tap = 0; tap < TAPS * TAPS; tap++) {
                int h = i / width + tap / TAPS - 1, w = i % width + tap % TAPS - 1;
                if (h >= 0 && h < ROWS && w >= 0 && w < width)
                    wanted.items[i] += (float)((h * width + w) * tap);
            }
        const char *source = format(context,
                                    "X: f32[3, %d] pad [1, 1]; K: f32[3, 3]\n"
                                    "Y[h:3, w:%d] = sum(r, s) X[h + r - 1, w + s - 1] * K[r, s]",
                                    width, width);
        EXPECT_FLOATS(RUN(source, iota(context, wanted.count), iota(context, TAPS * TAPS)), wanted);
    }
}

TEST(the_tail_of_a_reduction_stores_only_its_own_lanes) {
    static const struct {
        const char *shape, *subscripts;
        int k, j, i; // strides
    } layouts[] = {
        {"3, 3, 66", "k, j, i", 198, 66, 1}, {"3, 3, 66", "j, k, i", 66, 198, 1},
        {"3, 66, 3", "k, i, j", 198, 1, 3},  {"3, 66, 3", "j, i, k", 1, 198, 3},
        {"66, 3, 3", "i, k, j", 3, 1, 9},    {"66, 3, 3", "i, j, k", 1, 3, 9},
    };
    for (int n = 0; n < 2 * COUNT_OF(layouts); n++) {
        bool is_transposed = n % 2;
        Floats wanted = iota(context, 3 * 66);
        for (int j = 0; j < 3; j++)
            for (int i = 0; i < 66; i++) {
                int middle = layouts[n / 2].k + j * layouts[n / 2].j + i * layouts[n / 2].i;
                wanted.items[is_transposed ? 3 * i + j : 66 * j + i] = (float)(3 * middle);
            }
        const char *source =
            format(context, "X: f32[%s]; Y[%s] = sum(k) X[%s]", layouts[n / 2].shape,
                   is_transposed ? "i, j" : "j, i", layouts[n / 2].subscripts);
        EXPECT_FLOATS(RUN(source, iota(context, 3 * 3 * 66)), wanted);
    }
}

static float *past_a_line(Context *context, Floats floats, int skipped) {
    float *line = fenced_buffer(context, (floats.count + skipped) * 4, FENCE_BEFORE);
    return memcpy(line + skipped, floats.items, (size_t)floats.count * sizeof(float));
}

TEST(buffers_need_only_the_alignment_of_an_element) {
    enum { SIDE = 32, ELEMENTS = SIDE * SIDE, LINE = 16 };
    const texc_kernel *kernel = compile_formula(
        context, "A: f32[32, 32]; B: f32[32, 32]; Y[i, j] = B[i, j] + sum(k) A[i, k] * B[k, j]");
    Floats a = repeat(context, iota(context, 7), ELEMENTS), b = iota(context, ELEMENTS);
    Floats wanted = iota(context, ELEMENTS);
    for (int i = 0; i < ELEMENTS; i++)
        for (int k = 0; k < SIDE; k++)
            wanted.items[i] += a.items[i / SIDE * SIDE + k] * b.items[k * SIDE + i % SIDE];

    for (int skipped = 1; skipped < LINE; skipped++) {
        const void *inputs[] = {past_a_line(context, a, skipped),
                                past_a_line(context, b, LINE - skipped)};
        float *output = past_a_line(context, repeat(context, FLOATS(-1), ELEMENTS), skipped);
        run_kernel(context, kernel, inputs, output);
        EXPECT_FLOATS(LIST_OF(Floats, output, ELEMENTS), wanted);
    }
}

typedef struct {
    const texc_kernel *kernel;
    const void *inputs[2];
    void *output;
} Call;

static void *make_call(void *argument) {
    Call *call = argument;
    return texc_kernel_run(call->kernel, call->inputs, &call->output, NULL) ? call : NULL;
}

TEST(a_large_product_runs_on_a_small_stack) {
    enum { SIDE = 768, ELEMENTS = SIDE * SIDE };
    Floats twos = repeat(context, FLOATS(2), ELEMENTS), found = iota(context, ELEMENTS);
    const char *source = "A: f32[768, 768]; B: f32[768, 768]; Y[i, j] = sum(k) A[i, k] * B[k, j]";
    Call call = {compile_formula(context, source), {twos.items, twos.items}, found.items};
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    pthread_t thread;
    void *result = NULL;
    CU_ASSERT(pthread_create(&thread, &small, make_call, &call) == 0 &&
              pthread_join(thread, &result) == 0 && result);
    pthread_attr_destroy(&small);
    EXPECT_FLOATS(found, repeat(context, FLOATS(4 * SIDE), ELEMENTS));
}
