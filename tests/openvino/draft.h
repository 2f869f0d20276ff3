// Small models, written to a folder that lasts as long as the test.
#ifndef TEXC_TESTS_OPENVINO_DRAFT_H
#define TEXC_TESTS_OPENVINO_DRAFT_H

#include "frontend/frontend.h"
#include "tests/test.h"

typedef LIST(double) Numbers;

// "f32[2,3] 1 2 3 4 5 6". The type may be empty, and so may the values.
typedef struct {
    const char *type, *dims;
    Numbers values;
} Literal;

typedef struct {
    Context *context;
    const char *folder;
    Text layers, edges;
    LIST(char) weights;
    int count;
    ReadOptions options;
} Draft;

Literal parse_literal(Context *context, const char *text);

Draft *draft_new(Context *context);
// These give the new layer's id, which counts from 0. Its name is "n" and the id.
// `head` is "Type-opset attribute=value...", and `sources` has "layer" or "layer:output" for each
// input. Output ports have the ids 100, 101 and so on.
int add_layer(Draft *draft, const char *head, const char *sources, int outputs);
int add_input(Draft *draft, const char *dims);
int add_constant(Draft *draft, Literal literal);
void add_result(Draft *draft, int layer, int output);

const char *draft_xml(const Draft *draft);
// Gives the path.
const char *write_beside(const Draft *draft, const char *name, const void *bytes, size_t size);
// Writes model.xml and model.bin, and reads them. `xml` is the draft's, perhaps changed.
Program *read_draft(Draft *draft, const char *xml);
// "place: message", or NULL if it is read.
const char *draft_refusal(Draft *draft, const char *xml);

// With the first `old` replaced.
const char *replaced(Context *context, const char *text, const char *old, const char *new_text);

#endif
