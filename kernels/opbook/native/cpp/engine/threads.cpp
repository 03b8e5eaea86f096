// Runs a launch, one block at a time. Each thread is a fiber, which runs until it must wait for others.
#define _XOPEN_SOURCE 700
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>

#include "simulator.h"

uint3 threadIdx, blockIdx, blockDim, gridDim;
int warpSize;

namespace opbook {

Settings settings;
Progress progress;

namespace {

struct Warp {
    Lanes alive, waiting;
};

constexpr size_t ALL_STACKS = (1 + MOST_THREADS) * STACK_BYTES;
constexpr uint32_t MOST_SAMPLED = 6;  // launches

size_t sampled;
char* stacks;
Thread fibers[1 + MOST_THREADS];
Thread* threads = fibers;  // or the one after, while the first is a core that waits for threads of its own
Warp warps[MOST_THREADS / 32];
Thread* runnable[MOST_THREADS];  // a stack, so that a warp that is let go carries on at once
int runnable_count, thread_count, fiber_count, votes;
const Body* kernel;
jmp_buf host;

constexpr Lanes bit(int lane) { return Lanes(1) << lane; }
Lanes first_lanes(int count) { return count >= MOST_LANES ? ~Lanes(0) : bit(count) - 1; }
Thread* lanes_of(int warp) { return threads + warp * warpSize; }

void let_go(Thread& thread) {
    thread.state = Thread::ready;
    runnable[runnable_count++] = &thread;
}

[[noreturn]] void diverged(Thread& waiter, const char* where, const Thread& other) {
    progress.thread = &waiter;
    const char* fate = other.state == Thread::done ? "has finished without it"
                       : other.state == Thread::at_barrier
                           ? "waits at a barrier on {other}"
                           : "waits in another warp call, or with another mask, on {other}";
    std::string name = name_of(other.number, blockDim);
    stop("barrier-divergence", format("it waits %s, but thread %s %s", where, name.c_str(), fate), other.place,
         waiter.place);
}

// What each member did before this is now before what any does next.
void meet(int warp, Lanes members) {
    Time now = ++progress.now;
    if (members == warps[warp].alive) {
        progress.warp_met[warp] = now;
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

// Ends the call that `leader` waits in, if every lane that it needs is there.
bool try_warp_call(Thread& leader) {
    Warp& warp = warps[leader.warp];
    Thread* lanes = lanes_of(leader.warp);
    bool converging = leader.what == Together::converge;
    Lanes members = converging ? warp.waiting : leader.mask & warp.alive, chosen = 0;
    if (members & ~warp.waiting) return false;
    for (int i = 0; i < warpSize; ++i) {
        if (!(members & bit(i))) continue;
        if (converging && (lanes[i].what != leader.what || lanes[i].value != leader.value)) members ^= bit(i);
        if (!converging && (lanes[i].what != leader.what || lanes[i].mask != leader.mask)) return false;
        if (lanes[i].value) chosen |= bit(i);
    }
    for (int i = warpSize; i--;) {
        if (!(members & bit(i))) continue;
        Thread& thread = lanes[i];
        thread.outcome = {0x0101010101010101u * RUBBISH, members, chosen};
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

// No thread can run. Lets some go, unless the block has finished.
void settle() {
    Thread *end = threads + thread_count, *in_warp = nullptr, *at_barrier = nullptr;
    for (Thread* thread = threads; thread < end; ++thread) {
        if (thread->state == Thread::in_warp && !try_warp_call(*thread) && !in_warp) in_warp = thread;
        if (thread->state == Thread::at_barrier && !at_barrier) at_barrier = thread;
    }
    if (runnable_count) return;
    if (in_warp)
        for (Thread* other = lanes_of(in_warp->warp);; ++other)
            if (in_warp->mask & warps[in_warp->warp].alive & bit(other->lane))
                if (other->state != Thread::in_warp || other->what != in_warp->what || other->mask != in_warp->mask)
                    diverged(*in_warp, "for the lanes in its mask", *other);
    if (!at_barrier) return;
    for (Thread* thread = threads; thread < end; ++thread)
        if (thread->state == Thread::done || thread->site != at_barrier->site)
            diverged(*at_barrier, "at this barrier", *thread);
    for (Thread* thread = end; thread-- > threads;) {
        thread->outcome.value = votes;
        let_go(*thread);
    }
    votes = 0;
    progress.barrier = ++progress.now;
}

// Unlike swapcontext, _longjmp makes no system call.
[[noreturn]] void pass_on() {
    settle_stores();
    if (!runnable_count) settle();
    if (!runnable_count) _longjmp(host, 1);
    Thread& next = *(progress.thread = runnable[--runnable_count]);
    threadIdx = next.index;
    _longjmp(next.started ? next.resume : next.start, 1);
}

void fiber() {
    if (!_setjmp(fibers[fiber_count].start)) _longjmp(host, 1);
    progress.thread->started = true;
    kernel->run();
    Thread& me = *progress.thread;
    me.state = Thread::done;
    warps[me.warp].alive &= ~bit(me.lane);
    pass_on();
}

void add_fiber() {
    constexpr size_t guard = 64 << 10;
    if (!stacks)
        stacks =
            static_cast<char*>(mmap(nullptr, ALL_STACKS, PROT_NONE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0));
    char* stack = stacks + fiber_count * STACK_BYTES;
    if (stacks == MAP_FAILED || mprotect(stack + guard, STACK_BYTES - guard, PROT_READ | PROT_WRITE))
        stop("crash", "the host has no memory left for a block's threads");
    fibers[fiber_count].stack = uintptr_t(stack);
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = stack + guard;
    // Staggered, so that the stacks' tops do not all compete for one set of the processor's cache.
    context.uc_stack.ss_size = STACK_BYTES - guard - fiber_count * 576 % (64 << 10);
    makecontext(&context, fiber, 0);
    if (!_setjmp(host)) setcontext(&context);
    ++fiber_count;
}

__attribute__((noinline)) void run_threads() {
    for (int first = 0; first < thread_count; first += warpSize)
        warps[first / warpSize] = {first_lanes(std::min(warpSize, thread_count - first)), 0};
    for (int number = thread_count; number--;) {
        threads[number].started = false, threads[number].loaded = 0;
        let_go(threads[number]);
    }
    if (!_setjmp(host)) pass_on();
    progress.thread = nullptr;
}

void run_block() {
    progress.block_start = progress.barrier = ++progress.now;
    progress.acquired = false;
    if (settings.checked) {
        progress.block_starts.push_back(progress.now);
        start_shared();
    }
    run_threads();
}

uint3 index_of(uint32_t number, uint3 within) {
    return {number % within.x, number / within.x % within.y, number / within.x / within.y};
}

std::string spell(uint3 index, uint3 within) {
    return within.z > 1   ? printed("(%u,%u,%u)", index.x, index.y, index.z)
           : within.y > 1 ? printed("(%u,%u)", index.x, index.y)
                          : printed("%u", index.x);
}

void shape_block(dim3 block, const Body& body, size_t body_bytes) {
    kernel = &body;
    blockDim = block;
    thread_count = block.x * block.y * block.z;
    while (fibers + fiber_count < threads + thread_count) add_fiber();
    for (int number = 0; number < thread_count; ++number) {
        Thread& thread = threads[number];
        thread.number = number, thread.warp = number / warpSize, thread.lane = number % warpSize;
        thread.index = index_of(number, blockDim);
    }
    progress.arguments = uintptr_t(&body), progress.arguments_bytes = body_bytes;
}

std::string who_is_running() {
    if (!progress.thread) return "";
    std::string thread =
        !settings.core || progress.forked ? format(", thread %s", spell(progress.thread->index, blockDim).c_str()) : "";
    return format("%s, %s %s%s: ", progress.launch->name, settings.core ? settings.core : "block",
                  spell(blockIdx, gridDim).c_str(), thread.c_str());
}

Thread& running() {
    if (!progress.thread)
        stop("launch", "this runs on the host, which has no threads. Is a kernel called without <<<...>>>?");
    return *progress.thread;
}

}  // namespace

bool in_a_stack(const void* at) { return stacks && uintptr_t(at) - uintptr_t(stacks) < ALL_STACKS; }
std::string name_of(uint32_t number, uint3 within) { return spell(index_of(number, within), within); }

void run(const Launch& launch, const Body& body, size_t body_bytes, size_t shared_limit) {
    who = who_is_running;
    gridDim = launch.grid;
    shape_block(launch.block, body, body_bytes);
    progress.launch = &launch;
    progress.shared_bytes = dynamic_region().bytes = launch.shared_bytes;
    progress.shared_limit = shared_limit;
    progress.launch_start = ++progress.now;
    progress.block_starts.clear();
    progress.fenced = false, progress.block_fences.clear();
    ++progress.launches;
    if (watching) allow_host_imports(false);
    if (!settings.sample) {
        for (blockIdx.z = 0; blockIdx.z < gridDim.z; ++blockIdx.z)
            for (blockIdx.y = 0; blockIdx.y < gridDim.y; ++blockIdx.y)
                for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x) run_block();
    } else if (progress.launches <= MOST_SAMPLED && !(settings.core && sampled > settings.sample)) {
        // A core that was left in mid-run still holds its buffers, so it takes no other kernel.
        sampled = 0, blockIdx = {gridDim.x - 1, gridDim.y - 1, gridDim.z - 1};
        run_block();
    }
    if (watching) allow_host_imports(true), witness_end_of_launch();
    threadIdx = blockIdx = {};
    blockDim = gridDim = {1, 1, 1};
}

// It is a barrier at each end: the threads come after what the core has done, and before what it does next.
void fork_threads(dim3 block, const Body& body, size_t body_bytes) {
    const Body& own = *kernel;
    const uintptr_t arguments = progress.arguments, arguments_bytes = progress.arguments_bytes;
    jmp_buf outer;
    memcpy(outer, host, sizeof outer);

    threads = fibers + 1, progress.forked = true, progress.barrier = ++progress.now;
    shape_block(block, body, body_bytes);
    run_threads();
    threads = fibers, progress.forked = false, progress.barrier = ++progress.now;

    shape_block(1, own, arguments_bytes);
    progress.arguments = arguments, progress.thread = threads, threadIdx = {};
    memcpy(host, outer, sizeof outer);
}

void count_in_sample(size_t bytes) {
    if ((sampled += (bytes + 3) / 4) <= settings.sample) return;
    runnable_count = votes = 0;
    _longjmp(host, 1);
}

int lane() { return running().lane; }

int barrier(int site, bool vote) {
    Thread& me = running();
    me.state = Thread::at_barrier, me.site = site, me.place = __builtin_return_address(0);
    votes += vote;
    if (!_setjmp(me.resume)) pass_on();
    return int(progress.thread->outcome.value);
}

const Outcome& together(Together what, Lanes mask, uint64_t value, int source) {
    Thread& me = running();
    if (what != Together::converge && !(mask & bit(me.lane))) {
        if (!reported("barrier-divergence"))
            report("barrier-divergence",
                   format("@outside-mask it is lane %d of a %d-lane warp, but its own mask, %#llx, leaves it out",
                          me.lane, warpSize, static_cast<unsigned long long>(mask)));
        return me.outcome = {0x0101010101010101u * RUBBISH, 0, 0};
    }
    me.state = Thread::in_warp, me.place = __builtin_return_address(0);
    me.what = what, me.mask = mask & first_lanes(warpSize), me.value = value, me.source = source & (MOST_LANES - 1);
    warps[me.warp].waiting |= bit(me.lane);
    if (what != Together::converge) try_warp_call(me);  // lanes have converged only when no other can run
    if (!_setjmp(me.resume)) pass_on();
    return progress.thread->outcome;
}

void fence() {
    progress.fenced = true;
    if (progress.block_starts.empty()) return;
    progress.block_fences.resize(progress.block_starts.size());
    progress.block_fences.back() = ++progress.now;
}

}  // namespace opbook
