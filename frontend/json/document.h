// The one place that calls cJSON's parser.
#ifndef TEXC_FRONTEND_JSON_DOCUMENT_H
#define TEXC_FRONTEND_JSON_DOCUMENT_H

#include <cjson/cJSON.h>

#include "frontend/frontend.h"

// The source's one object, which lasts until the innermost attempt ends.
const cJSON *parse_json_object(Context *context, Source source);

#endif
