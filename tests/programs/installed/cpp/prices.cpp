#include <stdexcept>
#include <vector>

static int total(const std::vector<int> &prices) {
  int sum = 0;
  for (int price : prices) {
    sum += price;
  }
  return sum;
}

static void refuse() { throw std::runtime_error("as expected"); }

int main() {
  try {
    refuse();
  } catch (const std::runtime_error &) {
    return total({40, 50}) != 90;
  }
  return 1;
}
