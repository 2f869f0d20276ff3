// Schedules as JSON: saved, edited and refused.
#include <cjson/cJSON.h>
#include <stdlib.h>
#include <string.h>

#include "frontend/frontend.h"
#include "tests/api/support.h"
#include "tests/fenced.h"

static const char dilated[] = "A: f32[12, 20]; K: f32[3, 20, 10]\n"
                              "P[h:12, c:20] pad [2, 0] = A[h, c]\n"
                              "Y[h:12, f:10] = sum(r:3, c:20) P[h + 2*r - 2, c] * K[r, c, f]";
static const char product[] = "A: f32[40, 50]; B: f32[50, 60]; Y[i, j] = sum(k) A[i, k] * B[k, j]";

// The last input of each is also tried as a constant.
static const char *const programs[] = {
    dilated,
    product,
    "A: f32[19, 21]; B: f32[21]; Y[j, i] = A[i, j] + 2 * B[j]",
    "A: f32[9, 33]; M[i] = max(k) A[i, k]; Y[i, k] = A[i, k] - M[i]",
    "A: f32[9, 17]; B: f32[17]; Y[i:9] = sum(k:17) (A[i, k] * B[k] if k <= i)",
    "A: f32[2, 9]; B: f32[2, 9]; Y[i:4, j:9] = A[i, j] if i < 2 else B[i - 2, j]",
    "A: f32[3]; B: f32[1]; Y = A[1] * B[0]",
};

static texc_options *options_with(Context *context, const char *cpu, const char *schedule) {
    texc_options *options = new_options(context);
    texc_options_set_threads(options, 2);
    texc_options_set_cpu(options, cpu);
    texc_options_set_schedule(options, schedule);
    return options;
}

static void delete_tree(void *tree) {
    cJSON_Delete(tree);
}

static cJSON *tree_of(Context *context, const char *json) {
    cJSON *tree = cJSON_Parse(json);
    defer(context, delete_tree, tree);
    return tree;
}

static const char *text_of(Context *context, const cJSON *tree) {
    char *text = cJSON_PrintUnformatted(tree);
    defer(context, cJSON_free, text);
    return text;
}

// For `product`, with ' for ".
static const char *with_choices(Context *context, const char *choices) {
    char *json = format(context, "{'version': 1, 'stages': [{'name': 'Y', %s}]}", choices);
    for (char *quote; (quote = strchr(json, '\''));)
        *quote = '"';
    return json;
}

static void expect_same_code(Context *context, const char *source, texc_options *options) {
    texc_program *program = parsed(context, source);
    const char *saved = shown(context, program, "schedule-json", options);
    const char *code = shown(context, program, "asm", options);
    texc_options_set_schedule(options, saved);
    EXPECT_TEXT(shown(context, program, "schedule-json", options), saved);
    EXPECT_TEXT(shown(context, program, "asm", options), code);
}

TEST(a_saved_schedule_gives_the_same_code) {
    for (int i = 0; i < COUNT_OF(programs); i++)
        expect_same_code(context, programs[i],
                         options_with(context, i % 2 ? "x86-64-v3" : "x86-64-v4", NULL));
    expect_same_code(context, "A: f32[3000000]; Y = sum(k) A[k]",
                     options_with(context, "x86-64-v3", NULL));
    texc_options *fast = options_with(context, "x86-64-v3", NULL);
    texc_options_set_math(fast, TEXC_MATH_FAST);
    expect_same_code(context,
                     "A: f32[18, 18, 64]; const K: f32[3, 3, 64, 64]\n"
                     "Y[h:16, w:16, f:64] = sum(r:3, s:3, c:64) A[h + r, w + s, c] * K[r, s, c, f]",
                     fast);
}

TEST(a_kernel_that_shares_its_constants_takes_a_saved_schedule) {
    texc_options *options = options_with(context, "x86-64-v3", NULL);
    texc_options_share_constants(options, NULL);
    expect_same_code(context,
                     "A: f32[30, 512]; const B: f32[512, 1024]; Y[i, j] = sum(k) A[i, k] * B[k, j]",
                     options);
}

TEST(a_tile_that_spills_has_a_finite_estimate) {
    const char *spilling = with_choices(context, "'vector': 'j', 'tile': {'i': 10, 'j': 32}");
    EXPECT_CONTAINS(shown(context, parsed(context, product), "schedule",
                          options_with(context, "x86-64-v3", spilling)),
                    "instructions 1.2e+05,");
}

TEST(a_schedule_of_version_1_opens) {
    const char *frozen = read_file(context, SOURCE_DIR "/tests/api/schedule1.json").chars;
    const char *again = shown(context, parsed(context, product), "schedule-json",
                              options_with(context, "x86-64-v3", frozen));
    const cJSON *stage = cJSON_GetObjectItem(tree_of(context, again), "stages")->child, *field;
    cJSON_ArrayForEach(field, cJSON_GetObjectItem(tree_of(context, frozen), "stages")->child)
        CU_ASSERT(cJSON_Compare(cJSON_GetObjectItem(stage, field->string), field, true));
}

TEST(what_a_schedule_leaves_out_is_searched) {
    static const char *const cases[][2] = {
        {"'vector': 'i'", "\"vector\":\"i\""},
        {"'tile': {'i': 7}", "\"tile\":{\"i\":7,"},
        {"'block': {'i': 9}", "\"block\":{\"i\":9,"},
        {"'order': ['j', 'i', 'k']", "\"order\":[\"j\",\"i\",\"k\"]"},
        {"'pack': {'A': 'ahead'}", "\"pack\":{\"A\":\"ahead\","},
        {"'shared': 'k'", "\"shared\":\"k\""},
        {"'threads': 2", "\"threads\":2"},
    };
    texc_program *program = parsed(context, product);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        texc_options *options = options_with(context, NULL, with_choices(context, cases[i][0]));
        texc_options_set_tune(options, i == 2 ? 0.05 : 0);
        const char *json = shown(context, program, "schedule-json", options);
        EXPECT_CONTAINS(text_of(context, tree_of(context, json)), cases[i][1]);
    }
}

TEST(an_illegal_schedule_is_refused_by_its_field) {
    static const char *const cases[][2] = {
        {"'tiles': {}", "stages[0]: there is no field called tiles"},
        {"'variant': 'dilated'", "stages[0].variant: there is no variant"},
        {"'extents': {'i': 41}", "stages[0].extents.i: this must be 40"},
        {"'vector': 'x'", "stages[0].vector: there is no variable called x (there are: i, j, k)"},
        {"'vector': 'j', 'tile': {'j': 12}", "stages[0].tile.j: along the vector"},
        {"'vector': 'j', 'tile': {'i': 41}", "stages[0].tile.i: this must be a whole number"},
        {"'tile': {'i': 1.5}", "stages[0].tile.i: this must be a whole number"},
        {"'tile': {'i': 1, 'i': 2}", "stages[0].tile.i: this is given twice"},
        {"'tile': {'i': 3, 'j': 3, 'k': 3}", "stages[0].vector: no variable is left"},
        {"'tile': {'i': 40, 'j': 64}", "stages[0].tile: a tile may hold"},
        {"'tile': {'i': 4}, 'block': {'i': 6}", "stages[0].block.i: this must be a multiple"},
        {"'shared': 'i'", "stages[0].shared: this must be a variable of the reduction"},
        {"'shared': 'k', 'vector': 'k'", "stages[0].shared: this cannot be"},
        {"'order': ['i', 'k', 'j']", "stages[0].order[1]: the output's variables"},
        {"'order': ['i', 'i', 'k']", "stages[0].order[1]: i is listed twice"},
        {"'pack': {'Y': 'ahead'}", "stages[0].pack: there is no packable operand called Y"},
        {"'threads': 3", "stages[0].threads: this must be a whole number from 1 to 2"},
        {"'threads': 1}, {'name': 'Y'", "stages[1].name: this stage is given twice"},
        {"'threads': 1,", "schedule, line 1, column"},
    };
    texc_program *program = parsed(context, product);
    for (int i = 0; i < COUNT_OF(cases); i++)
        EXPECT_CONTAINS(refusal(context, program,
                                options_with(context, NULL, with_choices(context, cases[i][0]))),
                        cases[i][1]);
    EXPECT_CONTAINS(refusal(context, program, options_with(context, NULL, "{\"version\": 2}")),
                    "schedule.version: this needs a later texc");
    EXPECT_CONTAINS(
        refusal(context, program,
                options_with(context, NULL, format(context, "{%*s}", (int)MAX_FILE_BYTES, ""))),
        "schedule: it is larger than the limit of 64 MiB");
    const char *other = shown(context, parsed(context, dilated), "schedule-json",
                              options_with(context, NULL, NULL));
    EXPECT_CONTAINS(refusal(context, program, options_with(context, NULL, other)),
                    "schedule.fingerprint: the schedule is for another program");
    const char *one_chain = with_choices(context, "'vector': 'i', 'block': {'k': 50000}");
    EXPECT_CONTAINS(refusal(context, parsed(context, "A: f32[50000, 999]; Y[i] = sum(k) A[k, i]"),
                            options_with(context, NULL, one_chain)),
                    "stages[0].block: the sum would lose accuracy");
}

// Each variable's tile could be one vector, but only one is. Pricing such a tile is exponential.
TEST(a_tile_of_many_variables_is_refused_before_the_search) {
    const char *shape = "3", *forwards = "v0", *backwards = "v0", *tile = "'v0': 2";
    for (int v = 1; v < 27; v++) {
        shape = format(context, "%s, 3", shape);
        forwards = format(context, "%s, v%d", forwards, v);
        backwards = format(context, "v%d, %s", v, backwards);
        tile = format(context, "%s, 'v%d': 2", tile, v);
    }
    const char *source = format(context, "A: f64[%s]; Y[%s] = A[%s]", shape, forwards, backwards);
    const char *choices = with_choices(context, format(context, "'tile': {%s}", tile));
    texc_error *error = NULL;
    CU_ASSERT_PTR_NULL(texc_program_show(parsed(context, source), "schedule",
                                         options_with(context, "neon", choices), &error));
    EXPECT_CONTAINS(take_error(context, &error), "stages[0].tile: a tile may hold");
}

static cJSON *random_child(const cJSON *parent, uint64_t *seed) {
    int count = cJSON_GetArraySize(parent);
    return count ? cJSON_GetArrayItem(parent, (int)random_between(seed, 0, count - 1)) : NULL;
}

// Mostly of the kind that `old` is.
static cJSON *random_value(const cJSON *stage, const cJSON *old, uint64_t *seed) {
    static const double numbers[] = {1, 1, 2, 2, 3, 4, 5, 6, 8, 8, 16, 24, 32, 0, -1, 0.5, 1e300};
    static const char *const packings[] = {"none", "ahead", "in_block"};
    if (cJSON_IsNumber(old) || random_between(seed, 0, 15) == 0)
        return cJSON_CreateNumber(numbers[random_between(seed, 0, COUNT_OF(numbers) - 1)]);
    if (old->string && old->string[0] <= 'Z')
        return cJSON_CreateString(packings[random_between(seed, 0, 2)]);
    const cJSON *var = random_child(cJSON_GetObjectItem(stage, "extents"), seed);
    return var ? cJSON_CreateString(var->string) : cJSON_CreateNull();
}

// Removes, moves or replaces one value.
static void edit_stage(cJSON *stage, uint64_t *seed) {
    static const char *const keys[] = {"vector", "shared", "tile", "tile",    "tile",   "block",
                                       "block",  "order",  "pack", "threads", "variant"};
    cJSON *parent = stage;
    cJSON *item = cJSON_GetObjectItem(stage, keys[random_between(seed, 0, COUNT_OF(keys) - 1)]);
    if (item && item->child && random_between(seed, 0, 4)) {
        parent = item;
        item = random_child(parent, seed);
    }
    if (!item)
        return;
    if (cJSON_IsArray(parent))
        cJSON_AddItemToArray(parent, cJSON_DetachItemViaPointer(parent, item));
    else if (item->child || random_between(seed, 0, 3) == 0)
        cJSON_Delete(cJSON_DetachItemViaPointer(parent, item));
    else
        cJSON_ReplaceItemInObject(parent, item->string, random_value(stage, item, seed));
}

static void free_kernel(void *kernel) {
    texc_kernel_free(kernel);
}

static bool is_right_between_fences(Context *context, const texc_kernel *kernel,
                                    const KnownAnswer *answer, FenceSide side) {
    const void *inputs[2];
    for (int i = 0; i < texc_kernel_input_count(kernel); i++) {
        size_t bytes = texc_tensor_bytes(texc_kernel_input(kernel, i));
        inputs[i] = memcpy(fenced_buffer(context, (int64_t)bytes, side), answer->inputs[i], bytes);
    }
    float *output = fenced_buffer(context, (int64_t)answer->output_bytes, side);
    void *workspace = fenced_buffer(context, (int64_t)texc_kernel_workspace_bytes(kernel), side);
    bool is_right =
        texc_kernel_run_with(kernel, inputs, (void *[]){output}, workspace, NULL, NULL, NULL);
    for (size_t i = 0; i < answer->output_bytes / sizeof *output; i++)
        is_right &= output[i] == answer->wanted[i];
    return is_right;
}

// Gives whether the schedule was accepted.
static bool try_edited_schedule(Context *context, uint64_t seed) {
    const char *source = programs[seed % COUNT_OF(programs)];
    texc_program *program = parsed(context, source);
    KnownAnswer answer = known_answer_of(context, program, seed);
    texc_options *options = options_with(context, NULL, NULL);
    int last = texc_program_input_count(program) - 1;
    if (random_between(&seed, 0, 2) == 0)
        texc_options_set_constant(options, texc_tensor_name(texc_program_input(program, last)),
                                  answer.inputs[last]);
    cJSON *tree = tree_of(context, shown(context, program, "schedule-json", options));
    cJSON *stage = random_child(cJSON_GetObjectItem(tree, "stages"), &seed);
    // Most edits of a whole schedule clash with its other choices.
    if (random_between(&seed, 0, 1))
        cJSON_DeleteItemFromObject(stage, random_between(&seed, 0, 1) ? "tile" : "block");
    for (int64_t edits = random_between(&seed, 1, 4); edits > 0; edits--)
        edit_stage(stage, &seed);
    const char *json = text_of(context, tree);
    texc_options_set_schedule(options, json);

    texc_error *error = NULL;
    texc_kernel *kernel = texc_compile(program, options, &error);
    defer(context, free_kernel, kernel);
    if (!kernel)
        EXPECT_CONTAINS(take_error(context, &error), "schedule.stages[");
    for (int side = 0; kernel && side < FENCE_SIDES; side++)
        EXPECT(is_right_between_fences(context, kernel, &answer, (FenceSide)side), "%s\n%s", source,
               json);
    return kernel != NULL;
}

TEST(an_edited_schedule_is_right_or_refused) {
    const char *asked = getenv("TEXC_EDITED_SCHEDULES");
    long count = asked ? strtol(asked, NULL, 10) : 70, accepted = 0;
    for (long i = 0; i < count; i++) {
        int mark = defer_mark(context);
        accepted += try_edited_schedule(context, (uint64_t)i);
        release_since(context, mark);
    }
    EXPECT(accepted > count / 5 && accepted < count, "%ld of %ld were accepted", accepted, count);
}
