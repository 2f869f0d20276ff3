// The operations of ir/value.h, on scalars and vectors alike.
#include "codegen/reals.h"

static _Noreturn void fail_for_operation(Emitter *e, Op op) {
    fail(e->context, FAULT_INTERNAL, NULL, "there is no code for %s in this type",
         op_info(op)->name);
}

static LLVMValueRef is_zero(Emitter *e, LLVMValueRef x) {
    return icmp(e, x, LLVMIntEQ, integer_like(x, 0));
}

// The number in all its lanes, or 0 if it is no constant.
static int64_t constant_of(Emitter *e, LLVMValueRef x) {
    LLVMValueRef first = LLVMIsConstant(x) && lane_count(x) ? extract(e, x, 0) : x;
    int64_t number = LLVMIsAConstantInt(first) ? LLVMConstIntGetSExtValue(first) : 0;
    return x == integer_like(x, number) ? number : 0;
}

// LLVM divides by a constant with a multiplication. For a negative a, floor(a / b) is ~(~a / b).
static LLVMValueRef quotient_by_constant(Emitter *e, LLVMValueRef a, int64_t positive) {
    if ((positive & (positive - 1)) == 0)
        return with_integer(e, LLVMAShr, a, __builtin_ctzll((uint64_t)positive));
    LLVMValueRef sign = with_integer(e, LLVMAShr, a, 8 * bytes_of(scalar_type(a)) - 1);
    LLVMValueRef size = with_integer(e, LLVMUDiv, LLVMBuildXor(e->builder, a, sign, ""), positive);
    return LLVMBuildXor(e->builder, size, sign, "");
}

// For a divisor that is neither 0 nor -1.
static LLVMValueRef long_quotient(Emitter *e, LLVMValueRef a, LLVMValueRef b) {
    LLVMBuilderRef builder = e->builder;
    LLVMValueRef quotient = LLVMBuildSDiv(builder, a, b, "");
    LLVMValueRef is_inexact = icmp(e, LLVMBuildMul(builder, quotient, b, ""), LLVMIntNE, a);
    LLVMValueRef is_negative =
        icmp(e, LLVMBuildXor(builder, a, b, ""), LLVMIntSLT, integer_like(a, 0));
    LLVMValueRef excess = cast(e, LLVMZExt, both(e, is_inexact, is_negative), e->i64);
    return LLVMBuildSub(builder, quotient, excess, "");
}

// No target divides vectors of integers, but the floor of an f64 quotient of i32s is exact.
static LLVMValueRef short_quotient(Emitter *e, LLVMValueRef a, LLVMValueRef b) {
    LLVMTypeRef f64 = stored_type(e, TYPE_F64);
    Real dividend = cast(e, LLVMSIToFP, a, f64);
    Real quotient = emit_floor(e, over(e, dividend, cast(e, LLVMSIToFP, b, f64)));
    return cast(e, LLVMFPToSI, quotient, scalar_type(a));
}

static LLVMValueRef floor_quotient(Emitter *e, LLVMValueRef a, LLVMValueRef b) {
    if (constant_of(e, b) > 0)
        return quotient_by_constant(e, a, constant_of(e, b));
    bool is_long = scalar_type(a) == e->i64;
    if (is_long) // a dead lane could trap
        b = freeze(e, b);
    // Dividing by -1 may overflow, and a * b is the answer both for that and for 0.
    LLVMValueRef is_special =
        icmp(e, with_integer(e, LLVMAdd, b, 1), LLVMIntULT, integer_like(b, 2));
    LLVMValueRef result = is_long
                              ? long_quotient(e, a, select_if(e, is_special, integer_like(b, 1), b))
                              : short_quotient(e, a, b);
    return select_if(e, is_special, LLVMBuildMul(e->builder, a, b, ""), result);
}

static LLVMValueRef floor_remainder(Emitter *e, LLVMValueRef a, LLVMValueRef b) {
    int64_t divisor = constant_of(e, b);
    if (divisor > 0 && (divisor & (divisor - 1)) == 0)
        return with_integer(e, LLVMAnd, a, divisor - 1);
    LLVMValueRef multiple = LLVMBuildMul(e->builder, floor_quotient(e, a, b), b, "");
    LLVMValueRef remainder = LLVMBuildSub(e->builder, a, multiple, "");
    return select_if(e, is_zero(e, b), b, remainder);
}

LLVMValueRef emit_comparison(Emitter *e, Op op, LLVMValueRef a, LLVMValueRef b) {
    static const struct {
        LLVMRealPredicate real;
        LLVMIntPredicate integer;
    } relations[] = {[OP_LESS] = {LLVMRealOLT, LLVMIntSLT},
                     [OP_AT_MOST] = {LLVMRealOLE, LLVMIntSLE},
                     [OP_EQUAL] = {LLVMRealOEQ, LLVMIntEQ}};
    return is_real(a) ? compare(e, a, relations[op].real, b) : icmp(e, a, relations[op].integer, b);
}

// LLVM leaves a count outside the width undefined, and for SSE it can then lose a later select. So
// no such count reaches it.
static LLVMValueRef shift(Emitter *e, Op op, LLVMValueRef a, LLVMValueRef count) {
    LLVMValueRef last = integer_like(a, LLVMGetIntTypeWidth(scalar_type(a)) - 1);
    LLVMValueRef fits = icmp(e, count, LLVMIntULE, last);
    count = select_if(e, fits, count, last);
    if (op == OP_SHR)
        return LLVMBuildAShr(e->builder, a, count, "");
    return LLVMBuildShl(e->builder, select_if(e, fits, a, integer_like(a, 0)), count, "");
}

static LLVMValueRef integer_operation(Emitter *e, Op op, const LLVMValueRef *operands) {
    LLVMBuilderRef builder = e->builder;
    LLVMValueRef a = operands[0], b = op_info(op)->arity > 1 ? operands[1] : NULL;
    switch (op) {
    case OP_ADD: return LLVMBuildAdd(builder, a, b, "");
    case OP_SUB: return LLVMBuildSub(builder, a, b, "");
    case OP_MUL: return LLVMBuildMul(builder, a, b, "");
    case OP_FMA: return LLVMBuildAdd(builder, LLVMBuildMul(builder, a, b, ""), operands[2], "");
    case OP_DIV: return floor_quotient(e, a, b);
    case OP_MOD: return floor_remainder(e, a, b);
    case OP_MAX: return intrinsic(e, "llvm.smax", a, b, NULL);
    case OP_MIN: return intrinsic(e, "llvm.smin", a, b, NULL);
    case OP_BITAND: return LLVMBuildAnd(builder, a, b, "");
    case OP_BITOR: return LLVMBuildOr(builder, a, b, "");
    case OP_BITXOR: return LLVMBuildXor(builder, a, b, "");
    case OP_SHL:
    case OP_SHR: return shift(e, op, a, b);
    case OP_LESS:
    case OP_AT_MOST:
    case OP_EQUAL: return LLVMBuildZExt(builder, emit_comparison(e, op, a, b), LLVMTypeOf(a), "");
    case OP_SELECT: return select_if(e, is_zero(e, a), operands[2], b);
    case OP_NEG: return LLVMBuildNeg(builder, a, "");
    case OP_ABS: return intrinsic(e, "llvm.smax", a, LLVMBuildNeg(builder, a, ""), NULL);
    case OP_RELU: return intrinsic(e, "llvm.smax", a, integer_like(a, 0), NULL);
    case OP_ROUND:
    case OP_FLOOR: return a;
    default: fail_for_operation(e, op);
    }
}

// x86's instruction gives its second operand if either is NaN, so only the first needs a test,
// and LLVM folds that test when the operand is a constant.
static Real extreme(Emitter *e, Op op, Real a, Real b) {
    if (!e->target->is_x86)
        return intrinsic(e, op == OP_MAX ? "llvm.maximum" : "llvm.minimum", a, b, NULL);
    Real first = LLVMIsConstant(b) ? b : a, second = LLVMIsConstant(b) ? a : b;
    LLVMValueRef wins = compare(e, first, op == OP_MAX ? LLVMRealOGT : LLVMRealOLT, second);
    Real winner = select_if(e, wins, first, second);
    LLVMValueRef is_nan = compare(e, first, LLVMRealUNO, first);
    return LLVMIsNull(is_nan) ? winner : select_if(e, is_nan, first, winner);
}

static Real real_operation(Emitter *e, Op op, const Real *operands) {
    Real a = operands[0], b = op_info(op)->arity > 1 ? operands[1] : NULL;
    switch (op) {
    case OP_ADD: return plus(e, a, b);
    case OP_SUB: return minus(e, a, b);
    case OP_MUL: return times(e, a, b);
    case OP_FMA: return times_plus(e, a, b, operands[2]);
    case OP_DIV: return over(e, a, b);
    case OP_MOD: return emit_mod(e, a, b);
    case OP_MAX:
    case OP_MIN: return extreme(e, op, a, b);
    case OP_POW: return emit_pow(e, a, b);
    case OP_ATAN2: return emit_atan2(e, a, b);
    case OP_LESS:
    case OP_AT_MOST:
    case OP_EQUAL: return one_if(e, emit_comparison(e, op, a, b), a);
    case OP_SELECT: return select_if(e, is(e, a, LLVMRealUNE, 0), b, operands[2]);
    case OP_NEG: return negated(e, a);
    case OP_ABS: return magnitude(e, a);
    case OP_RELU: return extreme(e, OP_MAX, a, real_like(a, 0));
    case OP_FLOOR: return emit_floor(e, a);
    case OP_ROUND: return emit_round(e, a);
    case OP_SQRT: return intrinsic(e, "llvm.sqrt", a, NULL, NULL);
    case OP_EXP: return emit_exp(e, a);
    case OP_EXPM1: return emit_expm1(e, a);
    case OP_LOG1P: return emit_log1p(e, a);
    case OP_SIN:
    case OP_COS: return emit_sine(e, op, a);
    case OP_LOG: return emit_log(e, a);
    case OP_TANH: return emit_tanh(e, a);
    case OP_ERF: return emit_erf(e, a);
    default: fail_for_operation(e, op);
    }
}

LLVMValueRef emit_operation(Emitter *e, Op op, const LLVMValueRef *operands) {
    return !is_real(operands[0]) ? integer_operation(e, op, operands)
                                 : real_operation(e, op, operands);
}

bool operation_branches(const Value *node) {
    return is_float(node->type) && (node->op == OP_MOD || node->op == OP_SIN || node->op == OP_COS);
}

LLVMValueRef emit_fold_rows(Emitter *e, Op reducer, const LLVMValueRef *vectors, int width) {
    LLVMValueRef halves[3] = {0};
    for (int side = 0, half = width / 2; side < 2; side++) {
        int picks[MAX_LANES];
        for (int lane = 0; lane < e->lanes; lane++)
            picks[lane] = lane / half * width + side * half + lane % half;
        halves[side] = shuffle(e, vectors[0], vectors[1], picks, e->lanes);
    }
    return emit_operation(e, reducer, halves);
}

LLVMValueRef emit_fold(Emitter *e, Op reducer, LLVMValueRef vector) {
    for (int half = e->lanes / 2; half > 1; half /= 2) {
        LLVMValueRef halves[3] = {slice(e, vector, 0, half)};
        halves[1] = slice(e, vector, half, half);
        vector = emit_operation(e, reducer, halves);
    }
    LLVMValueRef pair[3] = {extract(e, vector, 0)};
    if (e->lanes == 1)
        return pair[0];
    pair[1] = extract(e, vector, 1);
    return emit_operation(e, reducer, pair);
}
