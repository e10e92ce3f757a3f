#include <coroutine>

struct Task {
    struct promise_type {
        Task get_return_object() { return {}; }
        std::suspend_never initial_suspend() { return {}; }
        std::suspend_never final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() {}
    };
};

int doubled(int given) { return given * 2; }

Task count(int &sum) {
    sum += doubled(4);
    co_return;
}

int main() {
    int sum = 0;
    count(sum);
    return sum;
}
