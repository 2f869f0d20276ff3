// Checks that a schedule is for this program, and finds the stage and the variant that each of its
// parts is for.
#include <string.h>

#include "driver/schedule/file.h"
#include "driver/schedule/regions.h"
#include "driver/schedule/stage.h"
#include "frontend/json/document.h"

typedef struct {
    Context *context;
    const char *text;
    const cJSON *root;
} Parsing;

static void parse(void *argument) {
    Parsing *self = argument;
    Source source = {self->text, strlen(self->text)};
    self->root = parse_json_object(self->context, decode_source(self->context, source));
}

static Field parse_schedule(Context *context, const char *text) {
    if (strlen(text) > (size_t)MAX_FILE_BYTES)
        fail(context, FAULT_LIMIT, "schedule", "it is larger than the limit of %d MiB",
             (int)(MAX_FILE_BYTES >> 20));
    if (!text[strspn(text, " \t\r\n")])
        fail(context, FAULT_INPUT, "schedule", "it is empty");
    Parsing parsing = {context, text, NULL};
    const Fault *fault = attempt_and_keep(context, parse, &parsing);
    if (fault)
        fail(context, fault->kind,
             format(context, "schedule%s%s", *fault->place ? ", " : "", fault->place), "%s",
             format(context, "%s", fault->message));
    return (Field){context, parsing.root, "schedule"};
}

static void check_heading(Field root, const char *wanted) {
    static const char *keys[] = {"version", "fingerprint", "predicted_ms",
                                 "regions", "stages",      "trials"};
    Field version = field_member(root, "version");
    if (cJSON_GetNumberValue(version.json) > SCHEDULE_VERSION)
        fail(root.context, FAULT_UNSUPPORTED, version.path,
             "this needs a later texc; this one reads version %d", SCHEDULE_VERSION);
    field_integer(version, 1, SCHEDULE_VERSION);
    check_keys(root, LIST_OF(ChoiceNames, keys, COUNT_OF(keys)), "field");

    Field fingerprint = field_member(root, "fingerprint");
    const char *given = cJSON_GetStringValue(fingerprint.json);
    if (fingerprint.json && (!given || strcmp(given, wanted) != 0))
        REFUSE_FIELD(fingerprint,
                     "the schedule is for another program, or for other sizes, constants, options, "
                     "threads or CPU; here the fingerprint is %s",
                     wanted);
}

typedef struct {
    Field field;
    const Nest *nest;
    Candidates searched, found;
} VariantTrial;

static void try_variant(void *argument) {
    VariantTrial *self = argument;
    self->found = follow_stage(self->field, self->nest, self->searched);
}

// Without a "variant", it is the cheapest that the choices fit. If none does, the first says why.
static Candidates follow_variants(Field field, const Scheduler *scheduler,
                                  const ScheduledStage *stage) {
    Context *context = field.context;
    NestList nests = nests_of(scheduler, stage->stage);
    ChoiceNames names = {0};
    EACH (nest, nests)
        PUSH(context, names, (*nest)->variant);
    Field variant = field_member(field, "variant");
    if (variant.json)
        nests = LIST_OF(NestList, &nests.items[field_choice(variant, names, "variant")], 1);

    Candidates best = {0};
    for (int i = nests.count - 1; i >= 0; i--) {
        VariantTrial trial = {field, nests.items[i], .searched = stage->candidates};
        const Fault *fault = attempt(context, try_variant, &trial);
        if (fault && (fault->kind != FAULT_INPUT || (i == 0 && !best.nest)))
            pass_on(context, fault);
        if (!fault &&
            (!best.nest || trial.found.schedules.items[0].cycles <= best.schedules.items[0].cycles))
            best = trial.found;
    }
    return best;
}

void follow_schedule(const Compilation *compilation, const char *json) {
    static const char *keys[] = {"name", "variant", "extents", "lanes", "vector",   "shared",
                                 "tile", "block",   "order",   "pack",  "prefetch", "threads"};
    ScheduledProgram *scheduled = compilation->scheduled;
    Field root = parse_schedule(compilation->context, json);
    check_heading(root, compilation->fingerprint);
    schedule_stages(scheduled, read_regions(field_member(root, "regions"), &scheduled->scheduler));
    ChoiceNames names = name_scheduled_stages(scheduled);
    FieldList fields = field_items(field_member(root, "stages"));
    Map given = {0};
    EACH (field, fields) {
        check_keys(*field, LIST_OF(ChoiceNames, keys, COUNT_OF(keys)), "field");
        Field name = field_member(*field, "name");
        ScheduledStage *stage = &scheduled->stages.items[field_choice(name, names, "stage")];
        if (!map_add(compilation->context, &given, stage))
            REFUSE_FIELD(name, "this stage is given twice");
        stage->candidates = follow_variants(*field, &scheduled->scheduler, stage);
    }
}
