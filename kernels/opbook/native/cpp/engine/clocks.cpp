// Release and acquire: the order that fences with flags, and barrier objects, give to the accesses of a block's
// threads. Between blocks the rule is coarser: see is_fenced in races.cpp.
#include <algorithm>

#include "block.h"

namespace opbook {
namespace {

constexpr size_t MOST_FLAGS = 4096;

void join(Clock& clock, const Clock& other) {
    if (clock.size() < other.size()) clock.resize(other.size());
    for (size_t i = 0; i < other.size(); ++i) clock[i] = std::max(clock[i], other[i]);
}

// Threads that have waited together ask for the same one, in a row.
SharedClock joined(const SharedClock& a, const SharedClock& b) {
    static SharedClock last_a, last_b, both;
    if (!a || !b || a == b) return a ? a : b;
    if (a != last_a || b != last_b) {
        last_a = a, last_b = b, both = std::make_shared<Clock>(*a);
        join(*both, *b);
    }
    return both;
}

}  // namespace

// Adds what the running thread did before `until`, and all that is ordered before that.
void release_into(Clock& clock, Time until, SharedClock& last_joined) {
    const Thread& me = *progress.thread;
    if (clock.size() < size_t(thread_count)) clock.resize(thread_count);
    if (!this_block.known.empty())
        if (const SharedClock& known = this_block.known[me.number]; known && known != last_joined)
            join(clock, *(last_joined = known));
    const int first = me.number - me.lane;
    for (int lane = 0; lane < warpSize && first + lane < thread_count; ++lane) {
        Time met = lane == me.lane ? until : std::min(until, std::max(progress.warp_met[me.warp], me.met[lane]));
        clock[first + lane] = std::max(clock[first + lane], met);
    }
}

void acquire(const SharedClock& clock) {
    if (!clock) return;
    this_block.known.resize(MOST_THREADS);
    SharedClock& known = this_block.known[progress.thread->number];
    known = joined(known, clock);
}

void share_clocks(int warp, Lanes members) {
    SharedClock all, last, *known = &this_block.known[warp * warpSize];
    for (int lane = 0; lane < warpSize; ++lane)
        if (members >> lane & 1 && known[lane] != last) all = joined(all, last = known[lane]);
    for (int lane = 0; lane < warpSize; ++lane)
        if (members >> lane & 1) known[lane] = all;
}

bool is_known(const Access& earlier) {
    if (this_block.known.empty()) return false;
    const SharedClock& known = this_block.known[progress.thread->number];
    return known && earlier.thread < known->size() && earlier.time < (*known)[earlier.thread];
}

// An atomic or volatile access acquires what has been released there. One that stores after a fence releases.
void pass_through_flag(const void* address, bool stores) {
    const Thread& me = *progress.thread;
    auto& flags = this_block.flags;
    if (progress.fenced) progress.acquired = progress.now;
    if (auto flag = flags.find(address); flag != flags.end()) acquire(flag->second);
    if (!stores || me.fenced_at <= progress.barrier) return;
    if (flags.size() >= MOST_FLAGS) flags.clear();
    SharedClock released = std::make_shared<Clock>(), none;
    release_into(*released, me.fenced_at, none);
    flags[address] = released;
}

void fence_block() {
    if (Thread* me = progress.thread) me->fenced_at = ++progress.now, me->last_store = nullptr;
}

void fence() {
    fence_block();
    progress.fenced = true;
    if (progress.turns.empty()) return;
    const uint32_t block = progress.turns.back().block;
    if (progress.block_fences.size() <= block) progress.block_fences.resize(block + 1);
    progress.block_fences[block] = progress.now;
}

}  // namespace opbook
