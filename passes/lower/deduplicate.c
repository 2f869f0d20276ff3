// Kernel deduplication. Networks repeat their layers, so each function is serialised to a key that
// leaves out which tensors it uses, and those with equal keys are compiled once.
#include "passes/lower/lower.h"

struct KeyWriter {
    Context *context;
    Function *function;
    LIST(int64_t) words;
    Map numbers; // of each variable, atom, tensor and value that has been written, from 1
};

static void write_word(KeyWriter *writer, int64_t word) {
    PUSH(writer->context, writer->words, word);
}

// Writes a reference to a thing, and says whether it has yet to be described.
static bool is_new(KeyWriter *writer, const void *thing) {
    intptr_t number = thing ? (intptr_t)map_get(&writer->numbers, thing) : -1;
    write_word(writer, number);
    if (number == 0) // NOLINTNEXTLINE(performance-no-int-to-ptr): the map holds numbers
        map_put(writer->context, &writer->numbers, thing, (void *)(writer->numbers.count + 1));
    return number == 0;
}

static void write_var(KeyWriter *writer, const Var *var) {
    if (is_new(writer, var))
        write_word(writer, var->extent);
}

static void write_tensor(KeyWriter *writer, Tensor *tensor) {
    if (!is_new(writer, tensor))
        return;
    write_word(writer, tensor->size);
    write_word(writer, tensor->type * 4 + tensor->has_slack * 2 + (tensor->recurrence != NULL));
    PUSH(writer->context, writer->function->buffers, tensor);
}

static void write_value(KeyWriter *writer, const Value *value);

static void write_index(KeyWriter *writer, const Index *index) {
    write_word(writer, index ? index->terms.count : -1);
    if (!index)
        return;
    write_word(writer, index->constant);
    EACH (term, index->terms) {
        write_word(writer, term->coefficient);
        if (!is_new(writer, term->atom))
            continue;
        write_word(writer, term->atom->kind);
        write_word(writer, term->atom->divisor);
        write_word(writer, term->atom->range.min);
        write_word(writer, term->atom->range.max);
        write_var(writer, term->atom->var);
        write_value(writer, term->atom->value);
        write_index(writer, term->atom->left);
        write_index(writer, term->atom->right);
    }
}

static void write_indices(KeyWriter *writer, IndexList indices) {
    write_word(writer, indices.count);
    EACH (index, indices)
        write_index(writer, *index);
}

static void write_value(KeyWriter *writer, const Value *value) {
    if (!is_new(writer, value))
        return;
    write_word(writer, value->constant.integer);
    write_word(writer, (value->op * 256 + value->reducer) * 256 + value->type);
    write_word(writer, value->range.min); // a load's may depend on its tensor
    write_word(writer, value->range.max);
    write_tensor(writer, value->tensor);
    write_indices(writer, value->indices);
    for (int i = 0; i < op_info(value->op)->arity; i++)
        write_value(writer, value->args[i]);
}

static void write_block(KeyWriter *writer, Block block) {
    write_word(writer, block.count);
    EACH (each, block) {
        const Statement *statement = *each;
        write_word(writer, statement->target * 8 + (int)statement->kind);
        write_var(writer, statement->var);
        write_var(writer, statement->lane);
        write_indices(writer, statement->lower);
        write_indices(writer, statement->upper);
        write_indices(writer, statement->conditions);
        write_value(writer, statement->value);
        write_tensor(writer, statement->tensor);
        write_index(writer, statement->position);
        write_block(writer, statement->body);
        write_block(writer, statement->otherwise);
    }
}

const void *finish_function(Planner *planner, Function *function) {
    KeyWriter *writer = planner->key_writer =
        planner->key_writer ? planner->key_writer : NEW(planner->context, KeyWriter);
    writer->context = planner->context;
    writer->function = function;
    writer->words.count = 0;
    map_clear(&writer->numbers);

    write_word(writer, function->lanes);
    write_var(writer, function->task);
    EACH (scratch, function->scratch) {
        is_new(writer, scratch->tensor);
        write_word(writer, scratch->tensor->size);
        write_word(writer, scratch->tensor->type);
        write_word(writer, scratch->offset);
    }
    write_block(writer, function->body);
    size_t size = (size_t)writer->words.count * sizeof(int64_t);
    return intern_bytes(planner->context, writer->words.items, size);
}
