// Kernels can share a packed constant only if they lay it out alike. Left alone, each shape would
// choose its own layout, so this offers one that depends on the constant and the target alone.
#include "passes/schedule/search.h"

enum {
    LARGE_BYTES = 1 << 20, // a smaller constant is not worth any loss of speed
    STREAMS = 4,
    TILES_IN_BLOCK = 8,       // along the lanes
    TERMS_IN_BLOCK = 256,     // of each reduction variable
    REGISTERS_PER_VECTOR = 8, // of a tile's row, which leaves room for six rows
};

static const Access *largest_constant(const Nest *nest) {
    const Access *largest = NULL;
    EACH (access, nest->accesses)
        if (access->can_pack && access->tensor->is_constant &&
            tensor_bytes(access->tensor) >= LARGE_BYTES &&
            (!largest || access->tensor->size > largest->tensor->size))
            largest = access;
    return largest;
}

const Nest *with_common_layout(const Nest *nest) {
    const Access *constant = largest_constant(nest);
    if (!constant || constant->windowed || (constant->uses & nest->cases) || nest->serial)
        return NULL;
    int vector = -1;
    for (int v = 0; v < nest->outputs; v++)
        if (has_var(constant->uses, v) && nest->extent[v] >= nest->lanes)
            vector = v;
    if (vector < 0)
        return NULL;

    Choices *choices = NEW(nest->context, Choices);
    choices->not_vector = ~only_var(vector);
    Schedule *fixed = &choices->fixed;
    EACH_VAR (v, constant->uses) {
        fixed->tile[v] = 1;
        fixed->block[v] = v < nest->outputs ? 1 : TERMS_IN_BLOCK;
    }
    // A few rows are bound by memory, which gives several streams faster than one.
    int last = nest->vars.count - 1;
    if (has_var(constant->uses, last) && nest->extent[last] >= STREAMS)
        fixed->tile[last] = STREAMS;
    fixed->tile[vector] = nest->lanes * min64(nest->target->registers / REGISTERS_PER_VECTOR,
                                              nest->extent[vector] / nest->lanes);
    fixed->block[vector] = TILES_IN_BLOCK * fixed->tile[vector];
    int a = (int)(constant - nest->accesses.items);
    choices->has_packing[a] = choices->is_streamed[a] = true;
    fixed->packing[a] = PACK_AHEAD;
    Nest *common = duplicate(nest->context, nest, 1, sizeof *nest);
    common->choices = choices;
    return common;
}
