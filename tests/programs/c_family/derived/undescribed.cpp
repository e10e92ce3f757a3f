// Built without debug information.
#include "shape.h"

namespace {
struct Own : Shape { float secret = 7; int size() override { return 0; } };
}

void undescribed() {
    Own own;
    area(own);
}
