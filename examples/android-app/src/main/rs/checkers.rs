// Paints squares of two colours.
#pragma version(1)
#pragma rs java_package_name(com.example.softfocus)

int side;

uchar4 RS_KERNEL paint(uint32_t x, uint32_t y) {
    const uchar4 orange = {240, 120, 0, 255};
    const uchar4 blue = {0, 60, 200, 255};
    return (x / side + y / side) % 2 == 0 ? orange : blue;
}
