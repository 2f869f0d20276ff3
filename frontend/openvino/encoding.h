// The element types of a model, and the IR's types that hold them.
#ifndef TEXC_FRONTEND_OPENVINO_ENCODING_H
#define TEXC_FRONTEND_OPENVINO_ENCODING_H

#include "frontend/openvino/model.h"

struct Encoding {
    const char *name, *port_name; // it has two spellings
    int bits;
    ElementType stored; // as which the .bin file is read
    ElementType type;   // of a tensor; wider if the IR has no such type
};

const Encoding *encoding_attribute(const Layer *layer, const char *name, const char *fallback);
const Encoding *encoding_of(ElementType type);
bool is_u64(const Encoding *encoding);
// Its type, or the one that the options put in the place of the model's floats.
ElementType held_type(const Model *model, const Encoding *encoding);

#endif
