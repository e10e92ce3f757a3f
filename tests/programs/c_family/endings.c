#include <assert.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int descend(int depth) {
    volatile char room[4096];
    room[0] = depth;
    return descend(depth + 1) + room[0];
}

int end(char how, int *nowhere) {
    int reached = 1;
    printf("about to end\n");
    reached = 2;
    if (how == 's')
        *nowhere = reached;
    if (how == 'a')
        assert(reached == 1);
    if (how == 'e')
        exit(3);
    if (how == 'k')
        raise(SIGKILL);
    if (how == 'd')
        return reached / (how - 'd');
    return descend(0);
}

int main(int count, char **words) {
    return end(words[1][0], NULL);
}
