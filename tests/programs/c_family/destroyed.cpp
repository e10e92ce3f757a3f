#include <new>
#include <string>
#include <unordered_map>
#include <vector>

using Table = std::unordered_map<int, int>;
struct Guard {
    int &count;
    int mark;
    ~Guard() {
        count += mark;
        mark = 0;
    }
};
struct Slot {
    union { std::string text; };
    int tag = 1;
    Slot() : text("t") {}
    ~Slot() {}
};

int containers() {
    Table table{{1, 2}};
    std::vector<int> numbers{1, 2};
    std::vector<bool> bits{true, false};
    std::string text = "longer than the inline buffer";
    return table.size() + numbers.size() + bits.size();
}

void one_line() { Table table; table[1] = 2; }

void in_loop() {
    for (int pass = 0; pass < 2; pass++) {
        Table table;
        table[pass] = 2;
    }
}

int indirect() {
    Table tables[2] = {{{1, 2}}, {{3, 4}}};
    Table &second = tables[1];
    const Table &temporary = Table{{5, 6}};
    Table table{{7, 8}};
    auto closure = [table] { return table.size(); };
    return second.size() + temporary.size() + closure();
}

void guarded() {
    Guard *early;
    std::vector<int> counts{1};
    Guard guard{counts[0], 4};
    early = &guard;
}

void rebuilt() {
    std::vector<int> numbers{1};
    numbers.~vector();
    new (&numbers) std::vector<int>{2};
    Slot slot;
    slot.text.~basic_string();
    [](Slot &slot) { slot.tag = 0; }(slot);
}

Table built(bool fails) {
    Table table{{1, 2}};
    if (fails)
        throw 1;
    return table;
}

int main() {
    containers();
    one_line();
    in_loop();
    indirect();
    guarded();
    rebuilt();
    built(false);
    try {
        built(true);
    } catch (int) {
    }
}
