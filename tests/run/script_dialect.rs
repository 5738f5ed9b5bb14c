// Where a script's C differs from OpenCL C: signed integers wrap, variables start as zero, arrays may have variable
// lengths, a vector in parentheses is a cast, and a `const` vector's components can be written.
//
// run: dialect over 2
//   int[2, 3]
//   int[0; 8] -> [1, 7, 24, 12, 1, 11, 36, 13]
#pragma version(1)
#pragma rs java_package_name(example)

static int last(int rows, int columns, int table[rows][columns]) { return table[rows - 1][columns - 1]; }

static float nudged(const float3 v) {
    const float2 step = {0, 0};
    for (int round = 0; round < 2; round++) {
        float2 seen = step;
        v.x += seen.y;
        step.y = 1;
    }
    return v.x;
}

int4 RS_KERNEL dialect(int n) {
    int unset, table[n][3];
    for (int i = 0; i < n; i++) table[i][2] = 4 * i + 3;
    int4 result = (int4)(n, 0);
    result.x += 0x7fffffff + n < 0;
    result.y += last(n, 3, table) + unset + table[0][0];
    result.z += sizeof table;
    result.w += nudged((float3){n + 9, 0, 0});
    return result;
}
