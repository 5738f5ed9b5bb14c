// The other side of the calls in passing.ll.
#include <assert.h>
#include <stdint.h>
#include <string.h>

#define BIG (INT64_C(1) << 40)

void forwards(int, double, int64_t, int, int, int64_t, int, int64_t, float, double, double, double, double, double, double,
              double);
static double result;

double backwards(char *room, double p, double o, double n, double m, double l, double k, double j, float i, int64_t h, int g,
                 int64_t f, int e, int d, int64_t c, double b, int a) {
    assert((uintptr_t)room % 256 == 0);
    memset(room, 0x55, 9000);
    assert(a == 1 && b == 2 && c == BIG + 3 && d == 4 && e == 5 && f == -BIG && g == 7 && h == 8 && i == 9);
    assert(j == 10 && k == 11 && l == 12 && m == 13 && n == 14 && o == 15 && p == 16);
    return 0.5;
}

void finish(double kept) {
    result = kept;
}

int main(void) {
    forwards(1, 2, BIG + 3, 4, 5, -BIG, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16);
    return result != 2.5;
}
