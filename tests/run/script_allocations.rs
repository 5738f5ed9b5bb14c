// Outside an allocation, a read gives zero and a write does nothing.
//
// set: table
//   int[10, 20, 30]
// set: counts
//   int[0, 0] -> [2, 1]
// set: marks
//   uchar[9, 9, 9] -> [9, 1, 2]
// run: look_up over 3
//   int[2, 0, 7]
//   int[0; 3] -> [33, 13, 3]
#pragma version(1)
#pragma rs java_package_name(example)

rs_allocation table, counts, marks;

int RS_KERNEL look_up(int index, uint32_t x) {
    rsAtomicInc((volatile int32_t *)rsGetElementAt(counts, index & 1));
    rsSetElementAt_uchar(marks, x + 1, x + 1);
    return rsGetElementAt_int(table, index) + rsAllocationGetDimX(table);
}
