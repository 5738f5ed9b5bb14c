#pragma version(1)
#pragma rs java_package_name(com.example.photo)

rs_allocation picture;
rs_sampler sampler;

int RS_KERNEL position(uint32_t x, uint32_t y, uint32_t z) {
    return 100 * z + 10 * y + x + 1000 * rsAllocationGetDimY(picture);
}

float RS_KERNEL red_at_detail(float detail) {
    return 255 * rsSample(picture, sampler, (float2){0.25f, 0.25f}, detail).r;
}

// From the second level of the last face, by way of the third level of a cube map of the script's own.
void copy_small_face(rs_allocation out) {
    rs_type type = rsCreateType(rsAllocationGetElement(picture), 8, 8, 0, true, true, RS_YUV_NONE);
    rs_allocation own = rsCreateAllocation(type);
    rsAllocationCopy2DRange(own, 0, 0, 2, RS_ALLOCATION_CUBEMAP_FACE_NEGATIVE_Z, 2, 2, picture, 0, 0, 1,
                            RS_ALLOCATION_CUBEMAP_FACE_NEGATIVE_Z);
    rsAllocationCopy2DRange(out, 0, 0, 0, 0, 9, 9, own, 0, 0, 2, RS_ALLOCATION_CUBEMAP_FACE_NEGATIVE_Z);
}

void send_nothing() {
    rsSendToClient(9);
}
