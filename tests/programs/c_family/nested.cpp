struct Pair { int left; int right; };
namespace sums {
struct Outer {
    struct Inner { int extra; } inner;
    int total(Pair pair);
};
}
#define DOUBLER(name) int name(int given) { return given * 2; }
DOUBLER(doubled)

int sums::Outer::total(Pair pair) {
    int sum = pair.left + pair.right + inner.extra;
    return sum;
}

int main() {
    sums::Outer outer{{3}};
    return doubled(outer.total({1, 2}));
}
