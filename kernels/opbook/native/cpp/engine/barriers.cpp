// Barriers at which arriving and waiting are apart: objects in memory, named barriers, and tiles of several warps.
#include "block.h"

namespace opbook {
namespace {

// Keys of Block::barriers that are no address.
constexpr uintptr_t NAMED_BARRIERS = 16, SPLIT_BLOCK_BARRIER = NAMED_BARRIERS, FIRST_TILE = SPLIT_BLOCK_BARRIER + 1;

Phases& phases_of(uintptr_t key) {
    auto [found, is_new] = this_block.barriers.try_emplace(key);
    // It is past the block's last warp, so that it is no thread's neighbour.
    if (is_new) found->second.copier = (thread_count / MOST_LANES + 1) * MOST_LANES + this_block.barriers.size() % 4096;
    return found->second;
}

void note_arrival(Phases& phases) {
    ++progress.flags_changed;
    if (settings.checked) release_into(phases.gathered, ++progress.now, phases.last_gathered);
}

void end_phase(Phases& phases) {
    phases.copies_due.insert(phases.copies_due.end(), phases.copies.begin(), phases.copies.end());
    phases.copies.clear();
    if (settings.checked) phases.completed = std::make_shared<Clock>(phases.gathered);
}

// The first thread to see that a phase is over lands its copies.
void see_end_of_phase(Phases& phases) {
    if (!phases.copies_due.empty()) {
        for (CopiesOfThread copies : phases.copies_due) land_copies(copies, phases.copier);
        phases.copies_due.clear();
        if (settings.checked) {
            for (Clock* clock : {&phases.gathered, phases.completed.get()}) {
                if (clock->size() <= size_t(phases.copier)) clock->resize(phases.copier + 1);
                (*clock)[phases.copier] = progress.now + 1;
            }
            ++progress.now;
        }
    }
    acquire(phases.completed);
}

// Returns the phase that it arrives in.
uint32_t arrive_by_key(uintptr_t key, uint32_t expected) {
    running();
    Phases& phases = phases_of(key);
    note_arrival(phases);
    if (++phases.arrivals < expected) return phases.phase;
    end_phase(phases);
    return phases.arrivals = 0, phases.phase++;
}

void wait_by_key(uintptr_t key, uint32_t phase, const char* awaited) {
    running();
    while (phases_of(key).phase == phase) spin(awaited, false);
    see_end_of_phase(phases_of(key));
}

// Returns whether other blocks can reach it.
bool check_object(BarrierState* object, const void* place) {
    if (uintptr_t(object) - running().stack < STACK_BYTES - sizeof *object) return false;
    const Region* region =
        settings.checked ? &on_device(object, sizeof *object, Access::retry, place) : region_at(object);
    if (region && uintptr_t(object) % sizeof *object)
        stop("misaligned",
             format("its barrier is at %s, whose address is not a multiple of 8", region->spell(object).c_str()));
    return !region || region->kind != Region::shared;
}

void start_next_phase(BarrierState& object) { object.pending = object.expected, ++object.phase; }

bool test_phase(BarrierState* object, bool parity, const void* place) {
    const bool is_global = check_object(object, place);
    if ((object->phase & 1) == parity) {
        spin("at a barrier object, at which too few threads arrive", is_global);
        return false;
    }
    see_end_of_phase(phases_of(uintptr_t(object)));
    if (is_global) progress.acquired = progress.now;
    return true;
}

}  // namespace

BarrierState arrive_at(BarrierState* object, uint32_t arrivals, uint32_t drops, bool holds_phase) {
    if (check_object(object, __builtin_return_address(0))) fence();
    const BarrierState before = *object;
    if (arrivals > before.pending || drops > before.expected)
        stop("barrier-divergence", format("it arrives at a barrier object with a count of %u, but the phase lacks "
                                          "only %u",
                                          arrivals, uint32_t(before.pending)));
    object->pending -= arrivals, object->expected -= drops;
    if (!arrivals) return before;
    Phases& phases = phases_of(uintptr_t(object));
    note_arrival(phases);
    if (object->pending) return before;
    end_phase(phases);
    if (holds_phase)
        see_end_of_phase(phases);
    else
        start_next_phase(*object);
    return before;
}

void end_held_phase(BarrierState* object) {
    if (check_object(object, __builtin_return_address(0))) fence();
    Phases& phases = phases_of(uintptr_t(object));
    note_arrival(phases), end_phase(phases), start_next_phase(*object);
}

bool phase_is_over(BarrierState* object, bool parity) {
    return test_phase(object, parity, __builtin_return_address(0));
}

void tie_copies_to(BarrierState* object) {
    check_object(object, __builtin_return_address(0));
    phases_of(uintptr_t(object)).copies.push_back({progress.thread->number, copies_started()});
}

void named_barrier(unsigned name, unsigned count, bool waits) {
    if (name >= NAMED_BARRIERS) stop("out-of-bounds", format("it uses barrier %u, but a block has 16", name));
    // A warp counts whole, even if the block ends within it.
    const unsigned missing = -thread_count & (warpSize - 1);
    const uint32_t phase = arrive_by_key(name, count == thread_count + missing ? thread_count : count);
    if (waits) wait_by_key(name, phase, "at a named barrier, at which too few threads arrive");
}

uint32_t arrive_in_block() { return arrive_by_key(SPLIT_BLOCK_BARRIER, thread_count); }

void wait_in_block(uint32_t phase) {
    wait_by_key(SPLIT_BLOCK_BARRIER, phase, "at this barrier, at which some of its block do not arrive");
}

void sync_wide_tile(unsigned size) {
    if (!size || size > MOST_THREADS) stop("launch", format("a tile cannot have %u threads", size));
    const uintptr_t key = FIRST_TILE + (MOST_THREADS + running().number) / size;  // a node of a binary tree
    wait_by_key(key, arrive_by_key(key, size), "in a call of its tile, which some of the tile's threads do not make");
}

uint64_t shuffle_in_wide_tile(unsigned size, uint64_t value, unsigned source) {
    running().value = value;
    sync_wide_tile(size);
    value = threads[(progress.thread->number / size * size + source % size) % thread_count].value;
    sync_wide_tile(size);
    return witness_shuffle(value), value;
}

}  // namespace opbook
