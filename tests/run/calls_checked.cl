// Accesses in a function that asks to be called are checked all the same.
// options: -lanewise-bounds=zero
__attribute__((noinline)) int next(global int *numbers, int *own, int i) {
    numbers[i + 2] = 9;
    return own[i] + numbers[i + 4];
}

__attribute__((noinline)) int beyond(int *own) { return own[0] + own[2]; }

// run: k over 2
//   int[0, 0] -> [111, 110]
//   int[0, 0, 0] -> [0, 0, 9]
kernel void k(global int *out, global int *numbers) {
    int i = get_global_id(0), one[1] = {1}, two[2] = {110, 5};
    out[i] = next(numbers, one, i) + beyond(two);
}
