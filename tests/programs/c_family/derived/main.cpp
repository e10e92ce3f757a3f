#include "shape.h"

template <class T> struct Box : Shape { T held = 9; int size() override { return held; } };
template <class T> struct Quiet : Shape { T held = 8; };
namespace {
struct Own : Shape { int sides = 3; int size() override { return sides; } };
struct Bare : Shape { int part = 4; };
}

int area(Shape &shape) { return shape.size(); }
template <class T> void measure() { T shape; area(shape); }

void local(int) { struct Local : Shape { int a = 5; int size() override { return a; } } shape; area(shape); }
void local(float) { struct Local : Shape { float a = 6.5; int size() override { return a; } } shape; area(shape); }

int main() {
    measure<Shape>();
    measure<Box<long>>();
    measure<Box<unsigned long>>();
    measure<Box<short>>();
    measure<Quiet<long>>();
    measure<Own>();
    measure<Bare>();
    local(1);
    local(1.0f);
    other_file();
    undescribed();
}
