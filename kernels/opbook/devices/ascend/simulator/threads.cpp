// SIMT: a core runs a block of the engine's threads, as one long instruction of its vector unit.
#include "core.h"
#include "opbook_simt.h"

namespace opbook::ascend {
namespace {

constexpr uint64_t MOST_SIMT_THREADS = 2048;

int64_t accesses[MOST_SIMT_THREADS];
std::map<const Buffer*, Region> shared_by_threads;  // only for their histories

uint64_t count_of(uint3 block) { return uint64_t(block.x) * block.y * block.z; }

}  // namespace

void call_threads(dim3 block, const Body& body, size_t body_bytes) {
    require_model("SIMT");
    if (!runs_on(Core::vector, "asc_vf_call")) return;
    Instruction& call = issue("asc_vf_call", CALLER, Pipe::vector, 0, sizeof(float));
    require_set("asc_vf_call", block.x);
    const uint64_t count = count_of(block);
    if (!count || count > MOST_SIMT_THREADS || std::max({block.x, block.y, block.z}) > MOST_SIMT_THREADS)
        stop("launch", format("@thread-count asc_vf_call asks for %llu threads, but a core runs 1 to %llu",
                              (unsigned long long)count, (unsigned long long)MOST_SIMT_THREADS));
    std::fill_n(accesses, MOST_SIMT_THREADS, 0);
    stamp();
    fork_threads(block, body, body_bytes);

    // A warp is as slow as its busiest thread.
    for (uint64_t first = 0; first < count; first += warpSize)
        call.amount += *std::max_element(accesses + first, accesses + first + warpSize);
    for (int64_t made : accesses) tally.by_threads += made, tally.threads += made > 0;
    // A core's calls run one after another.
    int64_t& in_turn = tally.in_turn[progress.block % std::size(tally.in_turn)];
    in_turn += *std::max_element(accesses, accesses + count);
    tally.by_busiest_thread = std::max(tally.by_busiest_thread, in_turn);
    for (auto& [buffer, region] : shared_by_threads) free(region.histories);
    shared_by_threads.clear();
}

void run_threads_of_launch(Sides threads, const Body& body, size_t body_bytes) {
    enter_kernel(KernelType::vector);
    call_threads(dim3(threads.x, threads.y, threads.z), body, body_bytes);
}

void enter_thread(int64_t bound) {
    require_model("SIMT");
    if (!progress.forked) stop("launch", "a __simt_vf__ function is started by asc_vf_call<function>(dim3, arguments)");
    check_launch_bound(bound);
}

void check_launch_bound(int64_t bound) {
    if (count_of(blockDim) > uint64_t(bound))
        stop("launch", format("@launch-bound the function is started with %llu threads, but its launch bound is %lld",
                              (unsigned long long)count_of(blockDim), (long long)bound));
}

// Where a warp's lanes wait at different calls, those on the earliest line go first, and the others may meet them
// later.
uint32_t active_lanes(int line) {
    for (;;) {
        const Lanes waiting = together(Together::converge, 0, 0, 0).members;
        const Lanes here = together(Together::match, waiting, line, 0).chosen;
        if (here == waiting || opbook::reduce(waiting, line, [](int a, int b) { return std::min(a, b); }) == line)
            return here;
    }
}

Hardware memory_of(const void* at) {
    const Region* region = is_local(at) ? nullptr : region_at(at);
    return is_local(at) ? Hardware::UB : region && region->kind == Region::global ? Hardware::GM : Hardware::MAX;
}

void watch_thread(const void* at, size_t count, Access::Kind kind) {
    accesses[progress.thread->number] += (count + 3) / 4;
    if (!is_local(at)) return;
    const Buffer& buffer = buffer_of(tensor_at(at));
    Region& region = shared_by_threads[&buffer];
    if (!region.base) region = {Region::shared, name_of(buffer), buffer.data, size_t(buffer.bytes), 0, count};
    if (region.holds(at, count)) check_races(region, at, count, kind, current().place);
}

}  // namespace opbook::ascend
