// Each kernel compares the functions of sub-groups with plain loops over the lanes, so it suits every width. A difference
// leaves its line, negated.
// options: -cl-std=CL3.0
// run: * over 128 by 64, 40 by 40, 6 by 3, 10x6 by 5x3, 64x4 by 32x2, 6x4x4 by 3x2x4, 75 by 32
//   int[1] -> [1]

#define LANE get_sub_group_local_id()
#define SIZE get_sub_group_size()
#define EXPECT(condition) (void)((condition) || atomic_min(verdict, -__LINE__))

// What a lane of this sub-group holds.
int held(uint lane) { return (int)((get_sub_group_id() * 131 + lane * 37 + get_group_id(0) * 11) % 23) - 9; }
bool takes_part(uint lane) { return held(lane) % 3 != 0; }

kernel void ids(global int *verdict) {
    size_t items = get_local_size(0) * get_local_size(1) * get_local_size(2);
    uint width = get_max_sub_group_size();
    EXPECT(get_sub_group_id() * width + LANE == get_local_linear_id());
    EXPECT(LANE < SIZE && SIZE <= width);
    EXPECT(get_num_sub_groups() == (items + width - 1) / width);
    EXPECT(sub_group_reduce_add(1u) == SIZE);
    for (uint d = 0; d < 3; d++)
        EXPECT(get_global_id(d) == get_group_id(d) * get_enqueued_local_size(d) + get_local_id(d));
}

kernel void combinations(global int *verdict) {
    int own = held(LANE), sum = 0, before = 0, least = INT_MAX;
    uchar greatest = 0;
    for (uint lane = 0; lane < SIZE; lane++) {
        sum += held(lane);
        before += lane < LANE ? held(lane) : 0;
        least = lane <= LANE ? min(least, held(lane)) : least;
        greatest = max(greatest, (uchar)held(lane));
    }
    EXPECT(sub_group_reduce_add(own) == sum);
    EXPECT(sub_group_reduce_add((float)own) == sum);
    EXPECT(sub_group_reduce_add((long)own << 33) == (long)sum << 33);
    EXPECT(sub_group_scan_exclusive_add(own) == before);
    EXPECT(sub_group_scan_inclusive_add((double)own) == before + own);
    EXPECT(sub_group_scan_inclusive_min((short)own) == least);
    EXPECT(sub_group_reduce_max((uchar)own) == greatest);
    EXPECT(!sub_group_all(own >= least - 1 && LANE != SIZE - 1) && sub_group_any(LANE == SIZE - 1));
}

kernel void shuffles(global int *verdict) {
    int own = held(LANE);
    uint source = (LANE * 5 + 3) % SIZE;
    EXPECT(sub_group_shuffle(own, source) == held(source));
    EXPECT(sub_group_shuffle((char)own, source) == (char)held(source));
    EXPECT(sub_group_shuffle(own * 0x100000001L, source) == held(source) * 0x100000001L);
    EXPECT(all(sub_group_broadcast((float2)(own, -own), SIZE - 1) == (float2)(held(SIZE - 1), -held(SIZE - 1))));
    int below = sub_group_shuffle_up(own, 1);
    EXPECT(LANE == 0 || below == held(LANE - 1));
    int above = intel_sub_group_shuffle_down(own, own + 100, 1);
    EXPECT(SIZE < get_max_sub_group_size() || above == (LANE + 1 < SIZE ? held(LANE + 1) : held(0) + 100));
}

kernel void some_lanes(global int *verdict) {
    if (!takes_part(LANE)) return;
    ulong here = 0;
    int sum = 0, in_pair = 0;
    for (uint lane = 0; lane < SIZE; lane++) {
        if (!takes_part(lane)) continue;
        here |= 1ul << lane;
        sum += held(lane);
        in_pair += lane / 2 == LANE / 2 ? held(lane) : 0;
    }
    uint4 ballot = sub_group_ballot(1);
    EXPECT(upsample(ballot.y, ballot.x) == here);
    EXPECT(sub_group_ballot_bit_count(ballot) == popcount(here));
    EXPECT(sub_group_elect() == (LANE == ctz(here)));
    EXPECT(sub_group_broadcast_first(held(LANE)) == held(ctz(here)));
    EXPECT(sub_group_non_uniform_reduce_add(held(LANE)) == sum);
    int clustered = sub_group_clustered_reduce_add(held(LANE), 2);
    EXPECT(get_max_sub_group_size() == 1 || clustered == in_pair);
}

// The lanes leave the loop one by one, and those of one round must meet in it.
kernel void rounds(global int *verdict) {
    for (uint round = 0; round <= LANE % 5; round++) {
        uint staying = 0, odd = 0;
        for (uint lane = 0; lane < SIZE; lane++) {
            staying += round <= lane % 5;
            odd += round <= lane % 5 && (lane + round) % 2;
        }
        if ((LANE + round) % 2) EXPECT(sub_group_non_uniform_reduce_add(1u) == odd);
        else EXPECT(sub_group_non_uniform_reduce_add(1u) == staying - odd);
    }
}

kernel void barriers(global int *verdict) {
    local int cells[64];
    size_t own = get_local_linear_id();
    cells[own] = held(LANE);
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    int neighbour = cells[own - LANE + (LANE + 1) % SIZE];
    int sum = sub_group_reduce_add(neighbour);
    barrier(CLK_LOCAL_MEM_FENCE);
    EXPECT(neighbour == held((LANE + 1) % SIZE));
    EXPECT(sum == sub_group_reduce_add(held(LANE)));
}
