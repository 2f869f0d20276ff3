#include "driver/schedule/names.h"

#include "ir/print/spelling.h"

ChoiceNames name_stages(Context *context, StageList stages) {
    ChoiceNames names = {0};
    Map taken = {0};
    EACH (stage, stages)
        PUSH(context, names, claim_name(context, &taken, (*stage)->tensor->name));
    return names;
}

ChoiceNames name_scheduled_stages(const ScheduledProgram *scheduled) {
    Context *context = scheduled->scheduler.program->context;
    StageList stages = {0};
    EACH (stage, scheduled->stages)
        PUSH(context, stages, (Stage *)stage->stage);
    return name_stages(context, stages);
}

ChoiceNames name_vars(Context *context, VarList vars) {
    ChoiceNames names = {0};
    Map taken = {0};
    EACH (var, vars)
        PUSH(context, names, claim_name(context, &taken, (*var)->name));
    return names;
}

ChoiceNames name_packs(const Nest *nest) {
    ChoiceNames names = {0};
    Map taken = {0};
    for (int a = 0; a < pack_count(nest); a++) {
        const Access *access = &nest->accesses.items[a];
        bool can_pack = access->can_pack && nest->role == ROLE_STEP;
        PUSH(nest->context, names,
             can_pack ? claim_name(nest->context, &taken, access->tensor->name) : NULL);
    }
    return names;
}

ChoiceNames name_packings(void) {
    static const char *names[] = {
        [PACK_NONE] = "none", [PACK_AHEAD] = "ahead", [PACK_IN_BLOCK] = "in_block"};
    return LIST_OF(ChoiceNames, names, COUNT_OF(names));
}
