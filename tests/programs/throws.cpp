#include <cstdio>
#include <stdexcept>

static int checked(int seat) {
  if (seat > 30) throw std::out_of_range("no such seat");
  return seat;
}

int main() {
  try {
    checked(7);
    checked(88);
  } catch (const std::exception &error) {
    std::puts(error.what());
  }
}
