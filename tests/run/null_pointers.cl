// No variable lies where a null pointer points, in any memory.
// options: -cl-std=CL2.0
// run: variables over 2 by 2
//   int[0, 1] -> [0, 1111]
// run: argument over 2 by 2
//   int[0, 1] -> [0, 1]
//   local[8]
kernel void variables(global int *x) {
    local int shared;
    int own = 0, id = get_global_id(0);
    local int *to_shared = x[id] ? &shared : 0;
    private int *volatile to_own = x[id] ? &own : 0;
    generic int *volatile either[] = {to_shared, to_own};
    x[id] = 1000 * !!to_shared + 100 * !!to_own + 10 * !!either[0] + !!either[1];
}

kernel void argument(global int *x, local int *given) {
    local int *volatile chosen = x[get_global_id(0)] ? given : 0;
    x[get_global_id(0)] = chosen != 0;
}
