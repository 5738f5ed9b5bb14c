// An invokable makes an allocation and runs two kernels through it.
//
// invoke: twice
//   int[1, 2, 3]
//   int[0; 3] -> [7, 11, 15]
#pragma version(1)
#pragma rs java_package_name(example)

int RS_KERNEL odd(int value) { return 2 * value + 1; }

void twice(rs_allocation in, rs_allocation out) {
    rs_allocation between = rsCreateAllocation_int(rsAllocationGetDimX(in));
    rsForEach(odd, in, between);
    rsForEach(odd, between, out);
}
