// What the parts that take a profile know of each other. timing.py turns their counts into a time.
#pragma once

#include <array>
#include <map>
#include <unordered_map>

#include "engine/block.h"

namespace opbook::profile {

constexpr int LANES = 32, SECTOR = 32;
using Site = uint64_t;

// As profile.py lists them. All are for whole warps, but for the last three.
enum Counter {
    instructions, integer, fp32, special, fp16, fp64, tensor_cycles,
    shared_passes, bank_conflicts, requests, atomics, l1_passes, sectors, l2_sectors, dram_sectors, stall_cycles, path_cycles,
    active_lanes, flops, bytes_asked, COUNTERS
};
using Counts = std::array<uint64_t, COUNTERS>;

// As timing.py's ENGINE_SETTINGS lists them.
struct Chip {
    int64_t multiprocessors, l1_bytes, l2_bytes;
    int64_t issue, shared_latency, shuffle_latency, l1_latency, l2_latency, dram_latency, barrier_latency, grid_latency;
    int64_t block_latency;
};
extern Chip chip;
extern bool loads_pass_stores;  // as they may when the pointers are __restrict__

// What the lanes of a warp do together. Within a statement, they are put in this order.
struct Instruction {
    enum Kind : uint8_t {
        round, constant, load, copy_from, shared_load, integer_op, real_op, work, product, shuffle, sync,
        copy_to, atomic, shared_store, store, wait
    };
    uint64_t key, statement;
    Site site, line;  // the line is that of the call, for what a header does
    uint64_t amount;  // bytes for each lane, or what `charge` takes for its kind
    Region* region;
    uint32_t lanes, next;  // the next with the same key, or 0
    Kind kind;
    uint32_t values[LANES];  // offsets in the region, or an operation's results

    template <typename Visit> void each(Visit visit) const {
        for (uint32_t rest = lanes; rest; rest &= rest - 1) visit(__builtin_ctz(rest));
    }
    uint32_t first() const { return values[__builtin_ctz(lanes)]; }
};

// What is known of one launch, from the blocks that have run.
struct Tally {
    std::map<Site, Counts> phases;                     // by the barrier that ends each
    std::unordered_map<Site, Counts> lines;            // by a site with no number
    std::unordered_map<uintptr_t, uint32_t> atomics;   // by address
    std::map<const Region*, uint64_t> dram_by_region;  // sectors
    Counts phase{}, turn{};                            // those under way
    Counts heaviest{};                                 // the most of each that one block has
    std::map<uint64_t, Counts> waiting;                // the earlier turns of a cooperative launch's blocks
    uint64_t blocks_run = 0;
    uint32_t most_held = 0, blocks_wanted = 1;
    size_t deepest = 0;            // bytes of a thread's stack, at any access
    bool feeds_others = false;     // it has made an atomic, or stored outside the outputs
    bool keeps_stores = false;     // while it may yet be left as a sample
    std::vector<uint32_t> stores;  // in the output: an offset, and then a length. A length of 0 ends a block's
    uint64_t bytes_stored = 0, bytes_of_output = 0;
};
extern Tally tally;

// warp_instructions.cpp
extern uint64_t steps;                // of the source, by all threads. It is the same with either compiler
extern uint64_t other_effort, budget;  // the first is in steps too, and the second limits their sum
inline bool is_over_budget() { return steps + other_effort > budget; }
void record(Instruction::Kind kind, Site site, uint64_t amount, uint32_t value = 0, Region* region = nullptr);
void record_product(uint64_t multiply_adds, int bits);
void charge_recorded(int warp, size_t if_at_least = 0);

// charges.cpp
// The multiplications that the host's processor has run for this block. assembly.py has an answer count them.
extern __attribute__((visibility("default"))) uint64_t multiplied;
void charge(int warp, const Instruction& instruction);
void end_phase(Site barrier, int64_t latency);
void end_block();

// caches.cpp
struct Traffic {
    int passes = 0, sectors = 0, l2_sectors = 0, dram_sectors = 0;
};
struct Passes {
    int made, fewest;
};
Traffic through_caches(int warp, const Instruction& instruction);
Passes through_banks(const uint32_t (&offsets)[LANES], uint32_t lanes, int bytes, bool is_atomic);
void start_caches(uint64_t blocks);  // for a launch
void next_phase_in_caches(bool is_a_new_block);

}  // namespace opbook::profile
