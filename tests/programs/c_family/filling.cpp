#include <string>
#include <vector>

struct Base {
    int base;
    Base() : base(1) {}
    virtual ~Base() {}
};
struct Derived : Base {
    int own;
    std::string name;
    Derived(int own)
        : own(own),
          name("x") {
        this->own++;
    }
};
struct Chosen {
    std::string name;
    std::vector<int> items;
    int count = 0;
    Chosen(bool first)
        : name(first ? "a" : "b"),
          items(2, 7) {
        count++;
    }
};
struct Helped {
    int left, right;
    void reset() { left = right = 3; }
    Helped() {
        reset();
        right++;
    }
};

struct Point { int x, y; };
int in_loop() {
    int sum = 0;
    for (int pass = 0; pass < 2; pass++) {
        Point point;
        point.y = 5;
        point.x = 6;
        sum += point.x;
    }
    return sum;
}

struct Wide { long first, second, third; };
Wide in_place() {
    Wide wide;
    wide.first = 1;
    wide.second = wide.third = 2;
    return wide;
}

int main() {
    Derived derived(4);
    Chosen chosen(true);
    Helped helped;
    return in_loop() + in_place().first != 13;
}
