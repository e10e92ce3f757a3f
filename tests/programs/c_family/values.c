#include <complex.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum colour { RED, GREEN = 5, BLUE = -2 };
enum access { READ = 1, WRITE = 2 };
typedef struct { int x, y; } point;
union word { uint32_t whole; uint8_t bytes[4]; };
struct tagged { int kind; union { long count; const char *label; }; struct { short low, high; }; };
struct flags { unsigned on : 1; int level : 5; enum access access : 2; bool seen : 1; uint64_t wide : 40; };
struct __attribute__((packed)) wire { char kind; int length; };
struct node { int item; struct node *next; };
struct packet { int length; char body[]; };
struct floats { float a, b, c; };
struct mixed { double weight; int count; };
struct swapped { int count; float share; double weight; };
struct big { long a, b, c; };
struct precise { long double amount; };
union either { float share; int count; };
struct tail_bits { char first[7]; unsigned char mark : 3; double weight; };

int total;
static point origin = {1, 2};
_Thread_local int per_thread;

int scalars(char letter, unsigned char byte, short small, long long large, float share, bool yes, enum colour colour, enum access access) { return letter + byte + small + (int)large + (int)share + yes + colour + access; }
int pointers(int *one, int **two, const char *text, char **words, void *nothing, point *absent, int (*call)(int)) { return *one + **two + text[0] + words[0][0] + !nothing + !absent + !call; }
int records(union word word, struct tagged tagged, struct flags flags, struct wire wire, struct node *list, struct packet *packet) { return word.bytes[0] + tagged.kind + flags.on + wire.kind + list->item + packet->length; }

point give_point(point given) { return given; }
struct floats give_floats(struct floats given) { return given; }
struct mixed give_mixed(struct mixed given) { return given; }
struct swapped give_swapped(struct swapped given) { return given; }
struct big give_big(struct big given) { return given; }
struct wire give_wire(struct wire given) { return given; }
union either give_either(union either given) { return given; }
struct tail_bits give_tail_bits(struct tail_bits given) { return given; }
long double give_long_double(long double given) { return given; }
struct precise give_precise(struct precise given) { return given; }
__int128 give_wide(__int128 given) { return given; }
double complex give_complex(double complex given) { return given; }
long double complex give_long_complex(long double complex given) { return given; }
typedef float lanes __attribute__((vector_size(16)));
lanes give_lanes(lanes given) { return given; }
bool give_bool(bool given) { return given; }
float give_float(float given) { return given; }

int arrays(void) {
    int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
    char name[8] = "ann";
    grid[1][1] = 50;
    strcpy(name, "bea");
    return grid[1][1] + name[0];
}

void soil(void) {
    volatile int junk[64];
    for (int at = 0; at < 64; at++)
        junk[at] = 7777;
}

void fill(int *out) { *out = 31; }
int decline(int *out) { return out == NULL; }

int unassigned(int take) {
    int never;
    int sometimes;
    int filled;
    int declined;
    point half;
    int row[3];
    if (take)
        sometimes = 12;
    fill(&filled);
    decline(&declined);
    half.x = 8;
    half.y = 9;
    for (int at = 0; at < 3; at++)
        row[at] = at + 20;
    return filled + half.x + row[2];
}

int freed(void) {
    point *first = malloc(sizeof *first);
    *first = (point){3, 4};
    free(first);
    point *second = malloc(sizeof *second);
    *second = (point){900, 901};
    int sum = second->x;
    free(second);
    return sum;
}

int count(int by) {
    static int calls;
    calls++;
    total += by;
    origin.y = by;
    per_thread += by;
    return calls;
}

int sum_of(int count, ...) {
    va_list rest;
    va_start(rest, count);
    double sum = 0;
    for (int at = 0; at < count; at++)
        sum += va_arg(rest, double);
    va_end(rest);
    return sum;
}

int sized_late(int length) {
    int squares[length];
    char *scratch = __builtin_alloca(length);
    for (int at = 0; at < length; at++)
        squares[at] = at * at;
    strcpy(scratch, "ab");
    int last = squares[length - 1];
    return last;
}

int aligned(int seed) {
    _Alignas(64) int lined = seed + 1;
    register int quick = lined * 2;
    return quick;
}

int aligned_and_sized_late(int length) {
    _Alignas(64) int lined = length + 1;
    char bytes[length];
    bytes[0] = 2;
    int sum = lined + bytes[0];
    return sum;
}

int main(void) {
    int one = 1, *to_one = &one;
    char *words[] = {"north", "south"};
    struct node last = {2, NULL}, first = {1, &last};
    struct packet *packet = calloc(1, 16);
    packet->length = 3;
    scalars('a', 200, -3, -5000000000, 1.5f, true, BLUE, READ | WRITE);
    pointers(&one, &to_one, "caf\xc3\xa9\n", words, NULL, NULL, NULL);
    records((union word){0x04030201}, (struct tagged){1, {7}, {2, 3}}, (struct flags){1, -9, WRITE, true, 1ull << 39}, (struct wire){'k', 70000}, &first, packet);
    give_point((point){1, -2});
    give_floats((struct floats){1.5, 2.5, 3.5});
    give_mixed((struct mixed){0.25, 7});
    give_swapped((struct swapped){7, 0.5, 0.25});
    give_big((struct big){1, 2, 3});
    give_wire((struct wire){'k', 70000});
    give_either((union either){.share = 2});
    give_tail_bits((struct tail_bits){"abc", 5, 0.5});
    give_long_double(2.5L);
    give_precise((struct precise){4.5L});
    give_wide((__int128)1 << 100);
    give_complex(1.5 + 2 * I);
    give_long_complex(1.5 + 2 * I);
    give_lanes((lanes){1, 2, 3, 4});
    give_bool(true);
    give_float(0.1f);
    arrays();
    soil();
    unassigned(0);
    freed();
    count(4);
    count(5);
    printf("%d\n", sum_of(3, 1.0, 2.0, 4.0));
    printf("%d %d %d\n", sized_late(4), aligned(4), aligned_and_sized_late(4));
    return 0;
}
