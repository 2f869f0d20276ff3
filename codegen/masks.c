// Indices in all the lanes at once: as values, and as the conditions that make masks.
#include "codegen/emitter.h"

// Narrow integers are quicker, and compare to masks that fit 32-bit elements.
static LLVMTypeRef integer_type_for(Emitter *e, const Index *index) {
    Interval uniform = uniform_part(e, index)->range;
    int64_t reach =
        max64(max64(-uniform.min, uniform.max), max64(-index->range.min, index->range.max));
    return reach < INT32_MAX / 2 ? e->i32 : e->i64;
}

static LLVMValueRef narrow(Emitter *e, LLVMValueRef value, LLVMTypeRef type) {
    return LLVMBuildTruncOrBitCast(e->builder, value, type, "");
}

// A constant, unless the lane shares a quotient, remainder or product with another variable.
static LLVMValueRef emit_lane_offsets(Emitter *e, const Index *index, LLVMTypeRef type) {
    LLVMValueRef offsets = LLVMConstNull(LLVMVectorType(type, (unsigned)e->lanes));
    for (int lane = 0; has_lane(live_lanes(e), lane); lane++)
        offsets = insert(e, offsets, narrow(e, emit_lane_offset(e, index, lane), type), lane);
    return offsets;
}

static LLVMValueRef emit_uniform_lanes(Emitter *e, const Index *index, LLVMTypeRef type) {
    return splat(e, narrow(e, emit_scalar_index(e, uniform_part(e, index)), type));
}

LLVMValueRef emit_index_value(Emitter *e, const Index *index) {
    LLVMTypeRef type = e->type == TYPE_I32 ? e->i32 : integer_type_for(e, index);
    LLVMValueRef value;
    if (uses_lane(e, index)) {
        value = emit_uniform_lanes(e, index, type);
        value = add_integers(e, value, emit_lane_offsets(e, index, type));
    } else {
        value = narrow(e, emit_scalar_index(e, index), type);
    }
    if (e->type == TYPE_I32)
        return value;
    return LLVMBuildSIToFP(e->builder, value, shaped_like(e->element, value), "");
}

// uniform >= -offsets, so that conditions which differ by a constant share their left side.
static LLVMValueRef emit_condition(Emitter *e, const Index *condition) {
    LLVMValueRef test = map_get(&e->run.masks, condition);
    if (test)
        return test;
    LLVMValueRef uniform, offsets;
    if (uses_lane(e, condition)) {
        LLVMTypeRef type = type_size(e->type) == 4 ? integer_type_for(e, condition) : e->i64;
        uniform = emit_uniform_lanes(e, condition, type);
        offsets = emit_lane_offsets(e, condition, type);
    } else {
        uniform = emit_scalar_index(e, uniform_part(e, condition));
        offsets = constant_i64(e, condition->constant);
    }
    test =
        LLVMBuildICmp(e->builder, LLVMIntSGT, uniform, LLVMBuildNot(e->builder, offsets, ""), "");
    map_put(e->context, &e->run.masks, condition, test);
    return test;
}

Mask emit_mask(Emitter *e, IndexList conditions) {
    Mask mask = {.lanes = live_lanes(e)};
    EACH (condition, conditions) {
        if ((*condition)->range.min >= 0)
            continue;
        LLVMValueRef test = emit_condition(e, *condition);
        if (LLVMIsConstant(test)) {
            for (int lane = 0; lane < e->lanes; lane++)
                if (LLVMIsNull(extract(e, splat(e, test), lane)))
                    mask.lanes &= ~((LaneSet)1 << lane);
        } else if (lane_count(test)) {
            mask.vector = both(e, mask.vector, test);
        } else {
            mask.scalar = both(e, mask.scalar, test);
        }
    }
    return mask;
}

// A test is a conjunction of splat > offsets. Shuffling the offsets usually costs nothing, and
// shuffling the result is slow.
LLVMValueRef shuffle_test(Emitter *e, LLVMValueRef test, const int *picks) {
    LLVMValueRef left = LLVMGetOperand(test, 0), right = LLVMGetOperand(test, 1);
    if (LLVMIsAICmpInst(test))
        return LLVMBuildICmp(e->builder, LLVMIntSGT, left, shuffle(e, right, NULL, picks, e->lanes),
                             "");
    left = shuffle_test(e, left, picks);
    return both(e, left, shuffle_test(e, right, picks));
}

LLVMValueRef select_by_mask(Emitter *e, Mask mask, LLVMValueRef value, LLVMValueRef fill) {
    if (mask.lanes == 0)
        return fill;
    LLVMValueRef test = mask.vector;
    if (mask.lanes != live_lanes(e))
        test = both(e, test, constant_lanes(e, mask.lanes));
    if (test || lane_count(value) || lane_count(fill)) {
        value = splat(e, value);
        fill = splat(e, fill);
    }
    if (test)
        value = select_if(e, test, value, fill);
    return mask.scalar ? select_if(e, mask.scalar, value, fill) : value;
}
