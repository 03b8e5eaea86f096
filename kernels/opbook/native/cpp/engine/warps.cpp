// Calls that the lanes of a warp make together: barriers, shuffles, votes and matches.
#include <algorithm>

#include "block.h"

namespace opbook {
namespace {

Thread* lanes_of(int warp) { return threads + warp * warpSize; }

// What each member did before this is now before what any does next.
void meet(int warp, Lanes members) {
    Time now = ++progress.now;
    if (!this_block.known.empty()) share_clocks(warp, members);
    if (members == this_block.warps[warp].alive) {
        progress.warp_met[warp] = now;
        if (observer) observer->warp_has_met(warp);
        return;
    }
    Time known[MOST_LANES] = {};
    Thread* lanes = lanes_of(warp);
    for (int i = 0; i < warpSize; ++i)
        if (members & bit(i))
            for (int j = 0; j < warpSize; ++j) known[j] = members & bit(j) ? now : std::max(known[j], lanes[i].met[j]);
    for (int i = 0; i < warpSize; ++i)
        if (members & bit(i)) std::copy_n(known, warpSize, lanes[i].met);
}

const Outcome& warp_call(Together what, Lanes mask, uint64_t value, int source, const void* place) {
    Thread& me = running();
    if (what != Together::converge && !(mask & bit(me.lane))) {
        if (!reported("barrier-divergence"))
            report("barrier-divergence",
                   format("@outside-mask it is lane %d of a %d-lane warp, but its own mask, %#llx, leaves it out",
                          me.lane, warpSize, static_cast<unsigned long long>(mask)));
        return me.outcome = {0x0101010101010101u * RUBBISH, 0, 0};
    }
    if (observer) observer->warp_call(what);
    me.state = Thread::in_warp, me.place = place;
    me.what = what, me.mask = mask & first_lanes(warpSize), me.value = value, me.source = source & (MOST_LANES - 1);
    this_block.warps[me.warp].waiting |= bit(me.lane);
    if (what != Together::converge) try_warp_call(me);  // lanes have converged only when no other can run
    if (!_setjmp(me.resume)) pass_on();
    if (progress.thread->what == Together::shuffle) witness_shuffle(progress.thread->outcome.value);
    return progress.thread->outcome;
}

}  // namespace

// Ends the call that `leader` waits in, if every lane that it needs is there.
bool try_warp_call(Thread& leader) {
    Warp& warp = this_block.warps[leader.warp];
    Thread* lanes = lanes_of(leader.warp);
    bool converging = leader.what == Together::converge;
    Lanes members = converging ? warp.waiting : leader.mask & warp.alive, chosen = 0;
    if (members & ~warp.waiting) return false;
    size_t span = 0;
    for (int i = 0; i < warpSize; ++i) {
        if (!(members & bit(i))) continue;
        span = std::max(span, lanes[i].span);
        if (converging && (lanes[i].what != leader.what || lanes[i].value != leader.value)) members ^= bit(i);
        if (!converging && (lanes[i].what != leader.what || lanes[i].mask != leader.mask)) return false;
        if (lanes[i].value) chosen |= bit(i);
    }
    for (int i = warpSize; i--;) {
        if (!(members & bit(i))) continue;
        Thread& thread = lanes[i];
        thread.outcome = {0x0101010101010101u * RUBBISH, members, chosen}, thread.span = span;
        if (members & bit(thread.source)) {
            thread.outcome.value = lanes[thread.source].value;
        } else if (thread.what == Together::shuffle && !reported("note:absent-lane")) {
            progress.thread = &thread;
            report("note:absent-lane", format("its shuffle reads lane %d, which takes no part", thread.source), nullptr,
                   thread.place);
        }
        if (thread.what == Together::match) {
            thread.outcome.chosen = 0;
            for (int j = 0; j < warpSize; ++j)
                if (lanes[j].value == thread.value) thread.outcome.chosen |= members & bit(j);
        }
        let_go(thread);
    }
    warp.waiting &= ~members;
    if (settings.checked && !converging) meet(leader.warp, members);
    return true;
}

// Given a lane whose call can never end.
void explain_stuck_call(Thread& waiter) {
    for (Thread* other = lanes_of(waiter.warp);; ++other)
        if (waiter.mask & this_block.warps[waiter.warp].alive & bit(other->lane))
            if (other->state != Thread::in_warp || other->what != waiter.what || other->mask != waiter.mask)
                diverged(waiter, "for the lanes in its mask", *other);
}

const Outcome& together(Together what, Lanes mask, uint64_t value, int source) {
    return warp_call(what, mask, value, source, __builtin_return_address(0));
}

const Outcome& all_together(Together what, Lanes mask, uint64_t value, int source) {
    const Outcome& outcome = warp_call(what, mask, value, source, __builtin_return_address(0));
    Thread& me = *progress.thread;
    const Lanes absent = mask & first_lanes(std::min(warpSize, thread_count - me.warp * warpSize)) & ~outcome.members;
    for (int lane = 0; absent && lane < warpSize; ++lane)
        if (absent & bit(lane)) diverged(me, "for the rest of its group", lanes_of(me.warp)[lane]);
    return outcome;
}

}  // namespace opbook
