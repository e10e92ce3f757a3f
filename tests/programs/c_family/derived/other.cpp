#include "shape.h"

namespace {
struct Own : Shape { float radius = 2.5; int size() override { return 0; } };
struct Bare : Shape { float part = 0.5; };
}

void other_file() {
    Own own;
    Bare bare;
    area(own);
    area(bare);
}
