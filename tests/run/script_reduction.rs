// run: extremes over 6
//   int[4, -7, 12, 0, 3, 9]
//   int[0, 0] -> [-7, 12]
#pragma version(1)
#pragma rs java_package_name(example)

#pragma rs reduce(extremes) initializer(start) accumulator(take) combiner(join)

static void start(int2 *found) { *found = (int2){1000, -1000}; }
static void take(int2 *found, int value) { *found = (int2){min(found->x, value), max(found->y, value)}; }

static void join(int2 *found, const int2 *other) {
    *found = (int2){min(found->x, other->x), max(found->y, other->y)};
}
