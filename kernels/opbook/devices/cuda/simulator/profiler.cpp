// Takes a profile: it chooses which blocks of a launch run, and reports what they were charged.
#include <algorithm>
#include <numeric>
#include <set>

#include "profile.h"

namespace opbook::profile {

Chip chip;
Tally tally;
bool loads_pass_stores;

namespace {

constexpr uint64_t SAMPLE_STEPS = 30'000'000, WHOLE_STEPS = 120'000'000;  // a launch of no more runs whole
constexpr uint64_t FEWEST_SAMPLED = 2, STEPS_FOR_A_THREAD = 4, STEPS_FOR_A_LAUNCH = 100'000;
constexpr uint64_t EFFORT_OF_AN_ACCESS = 3;
constexpr size_t ENOUGH_TO_CHARGE = 256;  // instructions
constexpr size_t CONSTANT_MEMORY = 64 << 10;
constexpr size_t STACK_ALLOWED = 3072;  // for the compiler, beyond the declared variables
constexpr double GOLDEN = 0.6180339887, LEAST_SHARE = 1.0 / 512, LEAST_COVERAGE = 0.75, PATIENCE = 5;

uint64_t sample_seed;  // 0 if every block must run
bool has_launched;
std::string table;
std::vector<uint32_t> sampled_stores;
std::set<const Region*> stored_variables;
size_t copied_to_variables;  // bytes

void add_row(const char* tag, Site site, const Counts& counts) {
    table += printed("%s\t%llu", tag, static_cast<unsigned long long>(site));
    for (uint64_t count : counts) table += printed("\t%lld", static_cast<long long>(count));
    table += "\n";
}

// A sample fetches what later blocks would have found in the L2. So no array is charged more than its size.
uint64_t dram_of_all(uint64_t blocks) {
    uint64_t total = 0;
    for (auto [region, count] : tally.dram_by_region)
        total +=
            blocks == tally.blocks_run ? count : std::min(count * blocks / tally.blocks_run, region->bytes / SECTOR);
    return total;
}

// A temporary has no declaration to be counted by, so the stack is measured too.
uint64_t bytes_held() {
    uint64_t longest = 0, run = 0, touched = 0;
    for (bool is_touched : stack_touched)
        longest = std::max(longest, run = is_touched ? run + STACK_STRETCH : 0), touched += is_touched * STACK_STRETCH;
    if (longest > tally.most_held + STACK_ALLOWED) return longest;
#ifdef __clang__  // which gives each of its own values a place there, and touches some in small pieces
    return touched > tally.most_held + 3 * STACK_ALLOWED ? touched : tally.most_held;
#else
    return tally.deepest > tally.most_held + STACK_ALLOWED ? tally.deepest : tally.most_held;
#endif
}

void report_launch(uint64_t blocks) {
    uint64_t hottest = 0;
    for (auto [address, count] : tally.atomics) hottest = std::max<uint64_t>(hottest, count);
    table += printed("launch\t%.100s", progress.launch->name);
    for (uint64_t figure : {blocks, tally.blocks_run, uint64_t(thread_count), uint64_t(progress.shared_bytes),
                            bytes_held(), dram_of_all(blocks), hottest, uint64_t(tally.blocks_wanted)})
        table += printed("\t%llu", static_cast<unsigned long long>(figure));
    table += "\n";
    add_row("heaviest", 0, tally.heaviest);
    for (const auto& [site, counts] : tally.phases) add_row("phase", site, counts);
    for (const auto& [line, counts] : std::map(tally.lines.begin(), tally.lines.end())) add_row("line", line, counts);
}

void run_one(uint64_t block) {
    steps += STEPS_FOR_A_THREAD * thread_count;
    run_block(block), ++tally.blocks_run;
}

// Spread evenly over the grid, from a start that the answer cannot know. Returns whether they are enough: not if other
// work may read what the rest would store.
bool run_sample(uint64_t blocks, std::set<uint64_t>& done) {
    uint64_t stride = std::max(1.0, GOLDEN * blocks);
    while (std::gcd(stride, blocks) != 1) ++stride;
    const uint64_t start = steps;
    tally.keeps_stores = true;
    for (uint64_t block = sample_seed % blocks; done.size() < blocks; block = (block + stride) % blocks) {
        run_one(block), done.insert(block), tally.stores.insert(tally.stores.end(), {0, 0});
        if (tally.feeds_others || is_over_budget()) return false;
        const double spent = steps - start, share = tally.bytes_stored / std::max(1.0, double(tally.bytes_of_output));
        if (done.size() < FEWEST_SAMPLED || spent < SAMPLE_STEPS || !share) continue;
        if (spent * blocks / done.size() <= WHOLE_STEPS) return false;
        // It must show more work than an earlier launch could have done for it, and it may have been unlucky.
        if (has_launched && share < LEAST_SHARE) continue;
        if (share * blocks / done.size() >= LEAST_COVERAGE || spent > PATIENCE * SAMPLE_STEPS) return true;
    }
    return false;
}

// Nothing can follow a sample, since it might use or replace what was stored.
bool may_start_work() {
    if (!sampled_stores.empty()) budget = 0;
    return steps += STEPS_FOR_A_LAUNCH, !is_over_budget();
}

// A place that always reads one address costs nothing. clang++ has many, to give variables their first values.
void read_constant(const void* at, const void* place) {
    static std::unordered_map<const void*, const void*> only_address;
    const void*& only = only_address.try_emplace(place, at).first->second;
    if (only == at) return;
    only = nullptr;
    record(Instruction::constant, progress.thread->position.site, 0, uintptr_t(at));
}

struct Profiler final : Observer {
    void run_blocks(uint64_t blocks) override {
        if (!may_start_work()) return;
        multiplied = 0;
        tally = {}, start_caches(blocks), std::fill(std::begin(stack_touched), std::end(stack_touched), false);
        if (std::set<uint64_t> done; progress.launch->cooperative) {
            run_blocks_together(), tally.blocks_run = blocks;
        } else if (sample_seed && run_sample(blocks, done)) {
            sampled_stores = std::move(tally.stores);
        } else {
            tally.keeps_stores = false;
            for (uint64_t block = 0; block < blocks && !is_over_budget(); ++block)
                if (!done.count(block)) run_one(block);
        }
        report_launch(blocks), has_launched = true;
    }

    void access(Region& region, const void* at, size_t count, Access::Kind kind, const void* place) override {
        other_effort += EFFORT_OF_AN_ACCESS;
        if (const size_t depth = progress.thread->stack_top - uintptr_t(&count); depth < STACK_BYTES)
            tally.deepest = std::max(tally.deepest, depth);
        // A __device__ array that kernels store, or that constant memory could not hold, is global memory.
        if (region.kind == Region::variables && copied_to_variables <= CONSTANT_MEMORY) {
            if (kind != Access::read) stored_variables.insert(&region);
            if (!stored_variables.count(&region)) return read_constant(at, place);
        }
        using I = Instruction;
        const bool is_shared = region.kind == Region::shared;
        const I::Kind which = progress.copying        ? (is_shared ? I::copy_to : I::copy_from)
                              : kind == Access::read  ? (is_shared ? I::shared_load : I::load)
                              : kind == Access::write ? (is_shared ? I::shared_store : I::store)
                                                      : I::atomic;
        const size_t offset = static_cast<const char*>(at) - region.base;
        for (size_t done = 0; done < count; done += 16)  // no instruction moves more
            record(which, progress.thread->position.site, std::min<size_t>(16, count - done), offset + done, &region);
    }

    void warp_call(Together what) override {
        ++steps;
        if (what != Together::converge && what != Together::fold)
            record(what == Together::sync ? Instruction::sync : Instruction::shuffle, progress.thread->position.site,
                   0);
    }

    void warp_has_met(int warp) override { charge_recorded(warp, ENOUGH_TO_CHARGE); }

    void copies_land(size_t still_pending) override {
        record(Instruction::wait, progress.thread->position.site, 0, still_pending);
    }

    void barrier_passes(bool of_the_grid) override {
        steps += STEPS_FOR_A_THREAD * thread_count;
        end_phase(progress.thread->position.own_site, of_the_grid ? chip.grid_latency : chip.barrier_latency);
    }

    void turn_ends() override { end_block(); }

    void transfer(const Region* to, const Region* from, size_t bytes, bool fills) override {
        auto is_global = [](const Region* region) { return region && region->kind != Region::pinned; };
        if (to && to->kind == Region::variables) copied_to_variables += bytes;
        if (!may_start_work()) return;
        table += printed("%s\t%zu\n", fills ? "memset" : is_global(to) && is_global(from) ? "copy" : "transfer", bytes);
    }
} profiler;

}  // namespace
}  // namespace opbook::profile

using namespace opbook;

// The words are the most steps, a sample's seed, whether loads may pass stores, and then the chip.
OPBOOK_ENTRY(opbook_start_profile) {
    profile::budget = words[0].integer, profile::sample_seed = words[1].integer;
    profile::loads_pass_stores = words[2].integer;
    memcpy(&profile::chip, words + 3, sizeof profile::chip);
    return observer = &profile::profiler, 0;
}

// Returns whether the steps ran out.
OPBOOK_ENTRY(opbook_end_profile) {
    observer = nullptr, reply = profile::table;
    return profile::is_over_budget();
}

OPBOOK_ENTRY(opbook_sampled_stores) {
    const auto& stores = profile::sampled_stores;
    return reply.assign(reinterpret_cast<const char*>(stores.data()), stores.size() * sizeof(uint32_t)), 0;
}

// Calls a program's entry, which is the first word, with the rest. It returns even if the program calls exit.
OPBOOK_ENTRY(opbook_until_exit) {
    static jmp_buf ended;
    on_exit_call = [](int) { _longjmp(ended, 1); };
    return _setjmp(ended) ? 0 : reinterpret_cast<int64_t (*)(const Word*)>(words[0].pointer)(words + 1);
}
