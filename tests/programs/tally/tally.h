#include <cstdlib>

inline int tally(int last) {
    if (last < 0)
        std::abort();
    int sum = 0;
    for (int each = 1; each <= last; each++)
        sum += each;
    return sum;
}
