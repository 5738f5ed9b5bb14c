// Variables that `init`, the host and an invokable set all reach a kernel of two inputs.
//
// set: gain
//   float(2)
// invoke: raise
//   int(10)
// run: mixed over 2x2
//   uchar[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16]
//   float[0.5, 1.5, 2.5, 3.5]
//   int[0; 4] -> [18, 124, 1030, 1136]
#pragma version(1)
#pragma rs java_package_name(example)

float gain;
static int bias;

void init() { bias = 3; }
void raise(int amount) { bias += amount; }

int RS_KERNEL mixed(uchar4 pixel, float weight, uint32_t x, uint32_t y) {
    return pixel.a + (int)(weight * gain) + bias + 100 * x + 1000 * y;
}
