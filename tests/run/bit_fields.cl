// run: fields over 1
//   uint[0x12345678, 0, 0, 0, 0, 0] -> [0x1e6a2c48, 0x123abc78, 0x45, 0xfffffff8, 0x12345678, 0]
kernel void fields(global uint *x) {
    uint given = x[0], none = x[1];
    x[0] = bit_reverse(given);
    x[1] = bitfield_insert(given, 0xfabcu, 8, 12);
    x[2] = bitfield_extract_unsigned(given, 12, 8);
    x[3] = bitfield_extract_signed(given, 0, 4);
    x[4] = bitfield_extract_unsigned(given, none, 32 + none);
    x[5] = bitfield_extract_signed(given, 32, none);
}
