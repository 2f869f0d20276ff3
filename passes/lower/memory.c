// Places every tensor. Those of the workspace share it as far as their lifetimes allow, so that
// running allocates nothing and touches little.
#include "passes/analysis.h"
#include "passes/lower/lower.h"

typedef struct {
    Slot slot;    // with no tensor until it is placed
    int last_use; // a position among the steps, or among a region's members
} Lifetime;

// Memory that tensors use in turn.
typedef struct {
    LIST(Lifetime *) live; // in the order of their offsets
    int64_t bytes;
} Heap;

static void note_use(Context *context, Map *lifetimes, const Tensor *tensor, int now) {
    if (!map_get(lifetimes, tensor))
        map_put(context, lifetimes, tensor, NEW(context, Lifetime));
    ((Lifetime *)map_get(lifetimes, tensor))->last_use = now;
}

// Takes the lowest gap between the tensors that are still live.
static void place_in_gap(Context *context, Heap *heap, Lifetime *lifetime, int now) {
    int kept = 0, at = 0;
    EACH (other, heap->live)
        if ((*other)->last_use >= now)
            heap->live.items[kept++] = *other;
    heap->live.count = kept;
    PUSH(context, heap->live, lifetime);

    Lifetime **live = heap->live.items;
    int64_t offset = 0, bytes = placed_bytes(lifetime->slot.tensor);
    for (; at < kept && live[at]->slot.offset - offset < bytes; at++)
        offset = live[at]->slot.offset + placed_bytes(live[at]->slot.tensor);
    for (int i = kept; i > at; i--)
        live[i] = live[i - 1];
    live[at] = lifetime;
    lifetime->slot.offset = offset;
    heap->bytes = max64(heap->bytes, offset + bytes);
}

// `heap` is the area for what no later run needs.
static Slot home_of(const Program *program, Plan *plan, Tensor *tensor, Area heap) {
    if (tensor->is_input)
        return (Slot){tensor, AREA_INPUT, tensor_position(program->inputs, tensor)};
    if (tensor->is_output)
        return (Slot){tensor, AREA_OUTPUT, tensor_position(program->outputs, tensor)};
    if (tensor->data)
        return (Slot){tensor, AREA_DATA, 0};
    if (heap == AREA_SETUP || !tensor->is_constant)
        return (Slot){tensor, heap, 0};
    plan->constant_bytes += placed_bytes(tensor);
    return (Slot){tensor, AREA_CONSTANTS, plan->constant_bytes - placed_bytes(tensor)};
}

// Of the steps that run on each call, or of the setup steps. Returns the bytes of their `area`.
static int64_t place_slots(const Program *program, Plan *plan, Map *lifetimes, Area area) {
    StepList steps = area == AREA_SETUP ? plan->setup : plan->steps;
    for (int i = 0, until = 0; i < steps.count; i++) {
        // A region's steps take turns, so what one uses must last through them all.
        until = (int)max64(max64(until, i), i + steps.items[i].region_steps - 1);
        EACH (slot, steps.items[i].slots)
            note_use(program->context, lifetimes, slot->tensor, until);
    }
    Heap heap = {0};
    for (int i = 0; i < steps.count; i++)
        EACH (slot, steps.items[i].slots) {
            Lifetime *lifetime = map_get(lifetimes, slot->tensor);
            if (!lifetime->slot.tensor) {
                lifetime->slot = home_of(program, plan, slot->tensor, area);
                if (lifetime->slot.area == area)
                    place_in_gap(program->context, &heap, lifetime, i);
            }
            *slot = lifetime->slot;
        }
    return heap.bytes;
}

// The setup steps come second, as the constants that are kept are those that a run reads.
void plan_memory(const Program *program, Plan *plan) {
    Map lifetimes = {0};
    plan->workspace_bytes = place_slots(program, plan, &lifetimes, AREA_WORKSPACE);
    plan->setup_bytes = place_slots(program, plan, &lifetimes, AREA_SETUP);
}

// A local that the stage reads only at the element that it writes, and that nothing reads later.
static Lifetime *find_overwritable(Context *context, const Map *lifetimes, const Stage *stage,
                                   int now) {
    const Index *written = element_position(context, stage->tensor, stage->store);
    TensorList reads = stage_reads(context, stage);
    EACH (tensor, reads) {
        Lifetime *lifetime = map_get(lifetimes, *tensor);
        bool is_free = (*tensor)->is_local && lifetime->last_use == now &&
                       (*tensor)->size == stage->tensor->size &&
                       type_size((*tensor)->type) == type_size(stage->tensor->type);
        EACH_NODE (load, context, stage_root(context, stage))
            is_free = is_free && (load->tensor != *tensor ||
                                  element_position(context, *tensor, load->indices) == written);
        if (is_free)
            return lifetime;
    }
    return NULL;
}

int64_t place_locals(Context *context, StageList members, ScratchList *locals) {
    Map lifetimes = {0};
    for (int i = 0; i < members.count; i++) {
        TensorList reads = stage_reads(context, members.items[i]);
        EACH (tensor, reads)
            note_use(context, &lifetimes, *tensor, i);
        note_use(context, &lifetimes, members.items[i]->tensor, i);
    }
    Heap heap = {0};
    for (int i = 0; i < members.count; i++) {
        Tensor *local = members.items[i]->tensor;
        if (!local->is_local)
            continue;
        Lifetime *own = map_get(&lifetimes, local);
        Lifetime *old = find_overwritable(context, &lifetimes, members.items[i], i);
        if (old) {
            old->last_use = own->last_use;
            map_put(context, &lifetimes, local, own = old);
        } else {
            own->slot.tensor = local;
            place_in_gap(context, &heap, own, i);
        }
        PUSH(context, *locals, {local, own->slot.offset});
    }
    return heap.bytes;
}
