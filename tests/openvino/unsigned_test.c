// Layers on u64, against C's arithmetic. The cases of layers.txt have too few digits for that.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "tests/handles.h"
#include "tests/openvino/support.h"

#define TOP (UINT64_C(1) << 63)

static const uint64_t VALUES[] = {0,
                                  1,
                                  2,
                                  3,
                                  63,
                                  64,
                                  TOP / 2 + 5,
                                  TOP - 1,
                                  TOP,
                                  TOP + 1,
                                  TOP + (UINT64_C(1) << 39) + 1,
                                  UINT64_MAX - 1,
                                  UINT64_MAX};
enum { COUNT = COUNT_OF(VALUES), PAIRS = COUNT * COUNT };

// Gives the first output of the model's last layer.
static void run(TestModel *model, const void *const *inputs, void *result) {
    Context *context = model->context;
    add_result(model, model->count - 1, 0);
    read_test_model(model, test_model_xml(model));
    texc_program *program =
        kept_program(context, texc_program_load(model->options.path, NULL, NULL));
    CU_ASSERT(texc_kernel_run(compiled(context, program, NULL), inputs, &result, NULL));
}

static uint64_t power(uint64_t base, uint64_t exponent) {
    return exponent ? power(base * base, exponent / 2) * (exponent % 2 ? base : 1) : 1;
}

static const char *const ELEMENTWISE[] = {
    "Less-1",     "GreaterEqual-1",          "Maximum-1", "Minimum-1",  "Divide-1", "Mod-1",
    "FloorMod-1", "BitwiseRightShift-15",    "Power-1",   "Subtract-1", "Abs-1",    "ReLU-1",
    "Sign-1",     "Clamp-1 min=1.5 max=1e19"};
enum { COMPARISONS = 2, BINARY = 10 };

static uint64_t elementwise(int which, uint64_t a, uint64_t b) {
    uint64_t rest = b ? a % b : 0, most = UINT64_C(10000000000000000000);
    const uint64_t results[] = {a<b, a >= b, a> b ? a : b,
                                a < b ? a : b,
                                b ? a / b : 0,
                                rest,
                                rest,
                                b < 64 ? a >> b : 0,
                                power(a, b),
                                a - b,
                                a,
                                a,
                                a != 0,
                                a < 2      ? 2
                                : a > most ? most
                                           : a};
    return results[which];
}

TEST(u64_arithmetic_is_unsigned) {
    uint64_t a[PAIRS], b[PAIRS], y[PAIRS];
    for (int i = 0; i < PAIRS; i++) {
        a[i] = VALUES[i / COUNT];
        b[i] = VALUES[i % COUNT];
    }
    for (int which = 0; which < COUNT_OF(ELEMENTWISE); which++) {
        TestModel *model = test_model_new(context);
        for (int i = 0; i < 2; i++)
            add_typed_input(model, "u64", format(context, "%d", PAIRS));
        add_layer(model, ELEMENTWISE[which], which < BINARY ? "0 1" : "0", 1);
        run(model, (const void *[]){a, b}, y);
        for (int i = 0; i < PAIRS; i++) {
            uint64_t found = which < COMPARISONS ? ((uint8_t *)y)[i] : y[i];
            EXPECT(found == elementwise(which, a[i], b[i]),
                   "%s of %" PRIu64 " and %" PRIu64 " is %" PRIu64, ELEMENTWISE[which], a[i], b[i],
                   found);
        }
    }
}

// The layer's inputs are VALUES, and then constants with "|" between them.
static TestModel *on_values(Context *context, const char *head, const char *constants) {
    TestModel *model = test_model_new(context);
    Text sources = {0};
    append(context, &sources, "%d", add_typed_input(model, "u64", format(context, "%d", COUNT)));
    for (char *rest = format(context, "%s", constants); rest && *rest;)
        append(context, &sources, " %d",
               add_constant(model, parse_literal(context, strsep(&rest, "|"))));
    add_layer(model, head, sources.chars, 2);
    return model;
}

TEST(u64_converts_to_and_from_floats) {
    float floats[COUNT];
    run(on_values(context, "Convert-1 destination_type=f32", ""), (const void *[]){VALUES}, floats);
    for (int i = 0; i < COUNT; i++)
        CU_ASSERT(floats[i] == (float)VALUES[i]);

    TestModel *model = test_model_new(context);
    add_input(model, "6");
    add_layer(model, "Convert-1 destination_type=u64", "0", 1);
    uint64_t found[6], wanted[] = {0, 0, 2, TOP, TOP + TOP / 2, UINT64_MAX};
    run(model, (const void *[]){(float[]){NAN, -3, 2.5F, 0x1p63F, 0x1.8p63F, 1e30F}}, found);
    CU_ASSERT(memcmp(found, wanted, sizeof wanted) == 0);
}

TEST(u64_is_unsigned_in_other_layers) {
    static const struct {
        const char *head, *constants;
        int position;
        uint64_t wanted;
    } cases[] = {
        {"ReduceMax-1", "u64[] 0", 0, UINT64_MAX},
        {"ReduceMin-1", "u64[] 0", 0, 0},
        {"Sqrt-1", "", COUNT - 1, UINT64_C(1) << 32},
        {"TopK-11 axis=0 mode=max sort=value", "u64[] 3", 1, UINT64_MAX - 1},
        {"ScatterElementsUpdate-12 reduction=min", "u64[1] 8 | u64[1] 7 | u64[] 0", 8, 7},
        {"ScatterElementsUpdate-12 reduction=mean", "u64[1] 8 | u64[1] 2 | u64[] 0", 8,
         TOP / 2 + 1},
        {"Gather-8", "u64[2] -1 1 | u64[] 0", 0, 0},
        {"Slice-8", "u64[1] 0 | u64[1] -1 | u64[1] 1", COUNT - 1, UINT64_MAX},
        {"Interpolate-11 mode=nearest", "i64[1] 26", 19, TOP + 1},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        uint64_t found[2 * COUNT] = {0};
        run(on_values(context, cases[i].head, cases[i].constants), (const void *[]){VALUES}, found);
        EXPECT(found[cases[i].position] == cases[i].wanted, "%s gives %" PRIu64, cases[i].head,
               found[cases[i].position]);
    }
}

TEST(integers_that_would_come_out_wrong_are_refused) {
    TestModel *model = on_values(context, "Gelu-7", "");
    add_result(model, 1, 0);
    EXPECT_CONTAINS(test_model_refusal(model, test_model_xml(model)), "not supported for u64");

    model = test_model_new(context);
    add_constant(model, parse_literal(context, "i64[] 1e18"));
    add_result(model, add_layer(model, "Range-4 output_type=i64", "0 0 0", 1), 0);
    EXPECT_CONTAINS(test_model_refusal(model, test_model_xml(model)), "must stay below 2^53");
}
