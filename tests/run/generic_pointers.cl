// options: -cl-std=CL3.0
// run: classify over 4 by 4
//   int[0; 4] -> [131, 222, 323, 414]
//   local[16]

// The hundreds are the value, and the tens say where it lies.
int describe(int *p) { return 100 * *p + 10 * (to_global(p) ? 3 : to_local(p) ? 2 : to_private(p) ? 1 : 0); }

kernel void classify(global int *out, local int *given) {
    local int own[4];
    int id = get_global_id(0), variable = id + 1;
    out[id] = own[id] = given[id] = id + 1;
    int *places[] = {out + id, own + id, given + id, &variable};
    bool knows_origins = to_global(places[0]) && !to_global(places[1]) && get_fence(places[2]) == CLK_LOCAL_MEM_FENCE;
    int found = describe(places[id]);
    out[id] = knows_origins ? found + id + 1 : -1;
}
