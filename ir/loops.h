// The loop form: what the passes hand to the code generator.
//
// Its values and indices are those of the stages, with three differences.
//  - A load or store has one subscript, the element's row-major position.
//  - A statement may have a `lane` variable. It is then done for all its lanes at once, in vectors
//    of the function's width. Lanes past the variable's extent hold anything, are never stored, and
//    must not fault.
//  - Guards are eager, plain selections, with one exception: a guard directly round a load is that
//    load's mask, and memory is not touched where it fails. Every other load is safe to do.
#ifndef TEXC_IR_LOOPS_H
#define TEXC_IR_LOOPS_H

#include "ir/target.h"
#include "ir/value.h"

// In each lane, OP_DOT takes args[0] and args[1] as words of four i8 or u8, or both of two i16 or
// two bf16. It adds the products of their matching parts to args[2], which is an f32 for bf16 and
// otherwise an i32 that wraps. Its constant has the two types.
static inline Scalar dot_types(ElementType left, ElementType right) {
    return (Scalar){.integer = left + TYPE_COUNT * right};
}

static inline ElementType dot_type(const Value *dot, int operand) {
    return (ElementType)(dot->constant.integer / (operand ? TYPE_COUNT : 1) % TYPE_COUNT);
}

typedef struct Statement Statement;
typedef LIST(Statement *) Block;

typedef enum {
    STATEMENT_LOOP,     // `body` for var from max(0, lower...) to below min(extent, upper...)
    STATEMENT_IF,       // `body` if the conditions hold, else `otherwise`
    STATEMENT_ASSIGN,   // vector register `target` = value; see register_type
    STATEMENT_STORE,    // tensor[position] = value, in the lanes where the conditions hold
    STATEMENT_PREFETCH, // tensor[position], which may be outside it, into cache level `target`
    STATEMENT_FENCE,    // nothing loaded before this is reused after it, which frees registers
} StatementKind;

// As the `target` of a store: it is a whole vector, which need not be kept in any cache.
enum { PAST_CACHES = 1 };

// A loop's `conditions` are not tested: its bounds imply them.
//
// Between two fences, loops or ifs, a value is computed once, in the order of first use. No
// statement loads what a store in the same such run has written.
struct Statement {
    StatementKind kind;
    const Var *var;
    IndexList lower, upper, conditions;
    Block body, otherwise;
    int target;
    Tensor *tensor;
    const Index *position;
    const Value *value;
    const Var *lane; // NULL in a statement on scalars
};

// A register that is assigned casts to a narrow integer holds only those bits, so it must be read
// through the same cast.
static inline ElementType register_type(const Value *assigned) {
    return assigned->op == OP_CAST && !is_float(assigned->type) ? assigned->type
                                                                : compute_type(assigned->type);
}

// Part of a worker's private memory.
typedef struct {
    Tensor *tensor;
    int64_t offset; // bytes, a multiple of the cache line
} Scratch;

typedef LIST(Scratch) ScratchList;

// One generated function:
//     void name(void *const *buffers, int64_t first, int64_t end, void *scratch)
// runs `body` for each value of `task` in [first, end). Tasks are independent.
typedef struct {
    const char *name; // a C identifier, unique in its plan
    const Var *task;
    Block body;
    TensorList buffers; // what the tensors of the body are called in `buffers`
    ScratchList scratch;
    int64_t scratch_bytes;
    int registers;
    int lanes; // of each vector, whatever its type
} Function;

typedef enum {
    AREA_INPUT,     // the caller's input number `offset`
    AREA_OUTPUT,    // the caller's output number `offset`
    AREA_DATA,      // the tensor's own data; setup steps only
    AREA_SETUP,     // memory that is needed only while the setup steps run
    AREA_CONSTANTS, // memory that the setup steps fill and the kernel keeps
    AREA_WORKSPACE,
} Area;

typedef struct {
    Tensor *tensor;
    Area area;
    int64_t offset; // bytes into the area, a multiple of the cache line, unless said otherwise
} Slot;

// One call of a function. Steps that differ only in their tensors share it.
typedef struct {
    const char *name; // of the stage
    int function;     // its position in the plan
    LIST(Slot) slots; // one for each of the function's buffers
    int workers;      // how many threads are worth waking; 1 means the caller's alone
    int stage;        // the position of the scheduled stage that it computes, or copies for
    double flops;     // arithmetic that it does

    // If it begins a region, that has this many steps. They have the same tasks, and a worker takes
    // each task through them all. Their functions' scratch memory begins with the region's locals.
    int region_steps;
    // So many of those tasks in a row are the steps of a recurrence, and go in order. With
    // `shares_turns` they are all the steps, and in each of them every member has tasks of its own.
    int64_t turns;
    bool shares_turns;
    TensorList late_reads; // what the region may still read once a result of it has been stored

    const Tensor *check; // the one that it computes, if any

    const char *explanation;        // lines about the schedule and its reasons, if asked for
    const char *region_explanation; // likewise, about the region that it begins
} Step;

typedef LIST(Step) StepList;

typedef struct {
    LIST(Function *) functions;
    StepList setup; // run once; only these read constant inputs and tensors' data
    StepList steps; // run on each call, in order
    int64_t setup_bytes, constant_bytes, workspace_bytes;
    int64_t scratch_bytes; // for each worker, on top of the workspace
    int workers;           // the most that any step uses
} Plan;

// The extra line is the slack, and keeps equal tensors out of each other's cache sets.
static inline int64_t placed_bytes(const Tensor *tensor) {
    return round_up(tensor_bytes(tensor), CACHE_LINE_BYTES) + CACHE_LINE_BYTES;
}

#endif
