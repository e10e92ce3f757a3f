#include "tally.h"

int main(int count, char **words) {
    if (count < 3)
        return tally(-1);
    return tally(std::atoi(words[1])) != std::atoi(words[2]);
}
