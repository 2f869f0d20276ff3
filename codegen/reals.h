// Shorthand for formulas on floats, which may be scalars or vectors of either width.
#ifndef TEXC_CODEGEN_REALS_H
#define TEXC_CODEGEN_REALS_H

#include "codegen/emitter.h"

typedef LLVMValueRef Real;

static inline bool is_real(LLVMValueRef x) {
    return LLVMGetTypeKind(scalar_type(x)) != LLVMIntegerTypeKind;
}

static inline bool is_double(Real x) {
    return LLVMGetTypeKind(scalar_type(x)) == LLVMDoubleTypeKind;
}

static inline int fraction_bits(Real x) {
    return is_double(x) ? 52 : 23;
}

static inline int exponent_bias(Real x) {
    return is_double(x) ? 1023 : 127;
}

static inline Real plus(Emitter *e, Real a, Real b) {
    return LLVMBuildFAdd(e->builder, a, b, "");
}

static inline Real minus(Emitter *e, Real a, Real b) {
    return LLVMBuildFSub(e->builder, a, b, "");
}

static inline Real times(Emitter *e, Real a, Real b) {
    return LLVMBuildFMul(e->builder, a, b, "");
}

// LLVM's instruction selection takes 0 / 0 to be 0 in lanes that it knows, and then drops their
// mask. The fence, which costs no instruction, hides the division from it.
static inline Real over(Emitter *e, Real a, Real b) {
    Real quotient = LLVMBuildFDiv(e->builder, a, b, "");
    return lane_count(quotient) && !LLVMIsConstant(quotient)
               ? intrinsic(e, "llvm.arithmetic.fence", quotient, NULL, NULL)
               : quotient;
}

static inline Real negated(Emitter *e, Real x) {
    return LLVMBuildFNeg(e->builder, x, "");
}

// a * b + c, rounded once where the target can.
static inline Real times_plus(Emitter *e, Real a, Real b, Real c) {
    return e->target->has_fma ? intrinsic(e, "llvm.fma", a, b, c) : plus(e, times(e, a, b), c);
}

static inline Real magnitude(Emitter *e, Real x) {
    return intrinsic(e, "llvm.fabs", x, NULL, NULL);
}

static inline Real with_sign_of(Emitter *e, Real x, Real sign) {
    return intrinsic(e, "llvm.copysign", x, sign, NULL);
}

static inline LLVMValueRef compare(Emitter *e, Real a, LLVMRealPredicate relation, Real b) {
    return LLVMBuildFCmp(e->builder, relation, a, b, "");
}

static inline LLVMValueRef is(Emitter *e, Real x, LLVMRealPredicate relation, double number) {
    return compare(e, x, relation, real_like(x, number));
}

static inline Real one_if(Emitter *e, LLVMValueRef test, Real model) {
    return select_if(e, test, real_like(model, 1), real_like(model, 0));
}

// These two keep a NaN.
static inline Real at_least(Emitter *e, Real x, double low) {
    return emit_operation(e, OP_MAX, (Real[]){x, real_like(x, low)});
}

static inline Real at_most(Emitter *e, Real x, double high) {
    return emit_operation(e, OP_MIN, (Real[]){x, real_like(x, high)});
}

static inline LLVMValueRef to_bits(Emitter *e, Real x) {
    return cast(e, LLVMBitCast, x, is_double(x) ? e->i64 : e->i32);
}

static inline Real from_bits(Emitter *e, LLVMValueRef bits, Real model) {
    return LLVMBuildBitCast(e->builder, bits, LLVMTypeOf(model), "");
}

// Clears the lowest bits of the fraction.
static inline Real truncated(Emitter *e, Real x, int count) {
    return from_bits(e, with_integer(e, LLVMAnd, to_bits(e, x), -((int64_t)1 << count)), x);
}

static inline Real in_f64(Emitter *e, Real x) {
    return LLVMBuildFPCast(e->builder, x, shaped_like(LLVMDoubleTypeInContext(e->llvm), x), "");
}

static inline Real rounded_like(Emitter *e, Real x, Real model) {
    return LLVMBuildFPCast(e->builder, x, LLVMTypeOf(model), "");
}

// An unevaluated sum of two floats, which has twice the precision of one.
typedef struct {
    Real high, low;
} DoubleWord;

static inline Real horner(Emitter *e, Real x, const double *coefficients, int count) {
    Real sum = real_like(x, coefficients[count - 1]);
    for (int i = count - 2; i >= 0; i--)
        sum = times_plus(e, sum, x, real_like(x, coefficients[i]));
    return sum;
}

#define POLYNOMIAL(e, x, name)                                                                     \
    (is_double(x) ? horner(e, x, name##_64, COUNT_OF(name##_64))                                   \
                  : horner(e, x, name##_32, COUNT_OF(name##_32)))

// One element of a table in memory.
static inline Real table_element(Emitter *e, LLVMTypeRef type, LLVMValueRef *elements, int count,
                                 LLVMValueRef place) {
    LLVMValueRef table =
        constant_address(e, "table", LLVMConstArray2(type, elements, (size_t)count));
    return load_whole(e, type, pointer_plus(e, type, table, place));
}

#endif
