#include <cstring>
#include <exception>
#include <iostream>
#include <optional>
#include <pthread.h>
#include <stdexcept>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

struct Overdrawn : std::runtime_error { int by; Overdrawn(int by) : std::runtime_error("overdrawn"), by(by) {} };
struct Coded : std::exception { int code = 7; const char *what() const noexcept override { return "coded"; } };
struct Marker { virtual ~Marker() {} int mark = 1; };
struct Twofold : Marker, std::logic_error { Twofold() : std::logic_error("second base") {} };
struct Guard { int &count; ~Guard() { count++; } };

void throws_standard() { throw std::invalid_argument("no such account"); }
int throws_in_library() { return std::vector<int>().at(2); }
void throws_int() { throw 42; }
void throws_double() { throw 2.5; }
void throws_literal() { throw "literal"; }
void throws_string() { throw std::string("a string"); }
void throws_derived() { throw Overdrawn(30); }
void throws_coded() { throw Coded(); }
void throws_twofold() { throw Twofold(); }
void throws_system() { throw std::system_error(std::make_error_code(std::errc::io_error), "disk"); }
void throws_nested() {
    try {
        throws_int();
    } catch (...) {
        std::throw_with_nested(std::runtime_error("outer"));
    }
}
void rethrows(int &cleanups) {
    Guard guard{cleanups};
    try {
        throws_standard();
    } catch (const std::exception &error) {
        cleanups += 10;
        throw;
    }
}
void throws_kept(std::exception_ptr kept) { std::rethrow_exception(kept); }
void breaks_promise() noexcept { throws_standard(); }

int catches(void (*thrower)()) {
    int caught = 0;
    try {
        thrower();
    } catch (int number) {
        caught = number;
    } catch (...) {
        caught = -1;
    }
    return caught;
}

void *leaves_thread(void *count) {
    Guard guard{*(int *)count};
    pthread_exit(nullptr);
}

void greet(int count) {
    std::cout << "hello " << count << "\n";
    std::cerr << "aside" << std::endl;
    std::cout << "goodbye" << std::endl;
}

int main(int count, char **words) {
    if (count > 1 && !strcmp(words[1], "noexcept"))
        breaks_promise();
    if (count > 1)
        throws_derived();
    for (auto thrower : {throws_standard, throws_int, throws_double, throws_literal, throws_string, throws_derived, throws_coded, throws_twofold, throws_system, throws_nested})
        catches(thrower);
    int cleanups = 0;
    std::exception_ptr kept;
    try { throws_in_library(); } catch (std::out_of_range &) {}
    try { rethrows(cleanups); } catch (...) { kept = std::current_exception(); }
    std::thread([&] { try { throws_kept(kept); } catch (...) { cleanups += 100; } }).join();
    pthread_t thread;
    pthread_create(&thread, nullptr, leaves_thread, &cleanups);
    pthread_join(thread, nullptr);
    greet(cleanups);
}
