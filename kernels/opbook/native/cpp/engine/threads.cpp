// Runs a launch, one block at a time. Each thread is a fiber, which runs until it must wait for others.
#define _XOPEN_SOURCE 700
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <utility>

#include "block.h"

uint3 threadIdx, blockIdx, blockDim, gridDim;
int warpSize;

namespace opbook {

Settings settings;
Progress progress;
Block this_block;
int thread_count;
size_t switches;

namespace {

constexpr size_t ALL_STACKS = (1 + MOST_THREADS) * STACK_BYTES;
constexpr size_t GUARD = 64 << 10;  // at the foot of each
constexpr uint32_t MOST_SAMPLED = 6;  // launches
constexpr int ROUNDS_IN_A_TURN = 4;   // of polling, before another block of a cooperative launch runs

size_t sampled;
char* stacks;
Thread fibers[1 + MOST_THREADS];
Thread* runnable[MOST_THREADS];  // a stack, so that a warp that is let go carries on at once
int runnable_count, fiber_count;
Pause why_paused;
const Body* kernel;
jmp_buf host;

// Whole warps may return before a barrier, as a card lets them, though not in a check's answer.
void excuse_leavers(const Thread& waiter) {
    Leavers& leavers = this_block.leavers;
    const Thread* end = threads + thread_count;
    for (const Thread* thread = threads; thread < end; ++thread) {
        if (this_block.warps[thread->warp].alive) continue;
        leavers.warps |= uint64_t(1) << thread->warp;
        if (thread->last_store) leavers = {leavers.warps, thread->last_store, waiter.place, thread->number};
    }
    if (!leavers.last_store) return;
    for (const Thread* thread = threads; thread < end; ++thread)
        if (thread->state != Thread::done && thread->last_store == leavers.last_store) leavers.last_store = nullptr;
}

// If they end with the store that a thread ends with after the barrier, they did not return: they went round it.
void check_leavers(Thread& finished) {
    const Leavers& leavers = this_block.leavers;
    if (finished.last_store != leavers.last_store) return;
    finished.place = leavers.barrier;
    diverged(finished, "at this barrier", threads[leavers.thread]);
}

void pass_barrier(Thread& first) {
    if (!watching && !settings.core) excuse_leavers(first);
    Thread* end = threads + thread_count;
    int site = first.site;
    size_t span = 0;
    for (Thread* thread = threads; thread < end; ++thread) {
        span = std::max(span, thread->span);
        if (thread->state == Thread::done) {
            if (!(this_block.leavers.warps >> thread->warp & 1) || site == GRID_SITE)
                diverged(first, "at this barrier", *thread);
        } else if (thread->site != site) {
            if (std::min(site, thread->site) != ANY_SITE) diverged(first, "at this barrier", *thread);
            site = std::max(site, thread->site);
        }
    }
    if (observer) progress.thread = &first, observer->barrier_passes(site == GRID_SITE);
    for (Thread* thread = end; thread-- > threads;)
        if (thread->state != Thread::done)
            thread->outcome.value = this_block.votes, thread->span = span, let_go(*thread);
    this_block.votes = 0;
    progress.barrier = ++progress.now;
    if (site == GRID_SITE && !settings.sample) why_paused = Pause::at_grid_barrier, runnable_count = 0;
}

void wake_yielded() {
    for (Thread* thread = threads + thread_count; thread-- > threads;)
        if (thread->state == Thread::yielded) let_go(*thread);
    const bool takes_turns = progress.launch->cooperative && !settings.sample;
    if (std::exchange(this_block.polled, false) && takes_turns &&
        ++this_block.rounds_of_polling % ROUNDS_IN_A_TURN == 0)
        why_paused = Pause::polling, runnable_count = 0;
}

// No thread can run. Lets some go, unless the block has finished or must wait for other blocks.
void settle() {
    Thread *end = threads + thread_count, *in_warp = nullptr, *at_barrier = nullptr;
    bool yielded = false;
    for (Thread* thread = threads; thread < end; ++thread) {
        if (thread->state == Thread::in_warp && !try_warp_call(*thread) && !in_warp) in_warp = thread;
        if (thread->state == Thread::at_barrier && !at_barrier) at_barrier = thread;
        yielded |= thread->state == Thread::yielded;
    }
    if (runnable_count) return;
    if (yielded) return wake_yielded();
    if (in_warp) explain_stuck_call(*in_warp);
    if (at_barrier) pass_barrier(*at_barrier);
}

void fiber() {
    if (!_setjmp(fibers[fiber_count].start)) _longjmp(host, 1);
    progress.thread->started = true;
    kernel->run();
    Thread& me = *progress.thread;
    if (this_block.leavers.last_store) check_leavers(me);
    me.state = Thread::done;
    this_block.warps[me.warp].alive &= ~bit(me.lane);
    if (observer && !this_block.warps[me.warp].alive) observer->warp_has_met(me.warp);
    pass_on();
}

void add_fiber() {
    if (!stacks)
        stacks =
            static_cast<char*>(mmap(nullptr, ALL_STACKS, PROT_NONE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0));
    char* stack = stacks + fiber_count * STACK_BYTES;
    if (stacks == MAP_FAILED || mprotect(stack + GUARD, STACK_BYTES - GUARD, PROT_READ | PROT_WRITE))
        stop("crash", "the host has no memory left for a block's threads");
    fibers[fiber_count].stack = uintptr_t(stack);
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = stack + GUARD;
    // Staggered, so that the stacks' tops do not all compete for one set of the processor's cache.
    context.uc_stack.ss_size = STACK_BYTES - GUARD - fiber_count * 576 % (64 << 10);
    fibers[fiber_count].stack_top = uintptr_t(stack + GUARD + context.uc_stack.ss_size);
    makecontext(&context, fiber, 0);
    if (!_setjmp(host)) setcontext(&context);
    ++fiber_count;
}

Pause run_threads() {
    for (int first = 0; first < thread_count; first += warpSize)
        this_block.warps[first / warpSize] = {first_lanes(std::min(warpSize, thread_count - first)), 0};
    for (Thread* thread = threads; thread < threads + thread_count; ++thread) {
        thread->state = Thread::ready, thread->started = false;
        thread->loaded = thread->filled = thread->shuffled = thread->span = thread->fenced_at = thread->polls = 0;
        thread->last_load = thread->last_store = nullptr, thread->position = {};
    }
    return resume_threads();
}

uint3 index_of(uint64_t number, uint3 within) {
    return {unsigned(number % within.x), unsigned(number / within.x % within.y),
            unsigned(number / within.x / within.y)};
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
    if (settings.scheduler)
        return format("%s, %s%s: ", progress.launch->name,
                      settings.scheduler->name_of_core(progress.block).c_str(), thread.c_str());
    return format("%s, %s %s%s: ", progress.launch->name, settings.core ? settings.core : "block",
                  spell(blockIdx, gridDim).c_str(), thread.c_str());
}

}  // namespace

Thread* threads = fibers;  // or the one after, while the first is a core that waits for threads of its own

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

// Unlike swapcontext, _longjmp makes no system call.
[[noreturn]] __attribute__((noinline)) void pass_on() {
    if (progress.thread) progress.thread->stack_pointer = uintptr_t(__builtin_frame_address(0));
    settle_stores();
    if (!runnable_count) settle();
    if (!runnable_count) _longjmp(host, 1);
    Thread& next = *(progress.thread = runnable[--runnable_count]);
    threadIdx = next.index, ++switches;
    _longjmp(next.started ? next.resume : next.start, 1);
}

Thread& running() {
    if (!progress.thread)
        stop("launch", "this runs on the host, which has no threads. Is a kernel called without <<<...>>>?");
    return *progress.thread;
}

__attribute__((noinline)) Pause resume_threads() {
    for (Thread* thread = threads + thread_count; thread-- > threads;)
        if (thread->state == Thread::ready) let_go(*thread);
    why_paused = Pause::finished;
    if (!_setjmp(host)) pass_on();
    progress.thread = nullptr;
    if (why_paused == Pause::finished) land_all_copies();
    if (observer) observer->turn_ends();
    return why_paused;
}

void start_turn(uint64_t block) {
    blockIdx = index_of(block, gridDim), progress.block = block;
    progress.turn_start = ++progress.now;
    if (settings.checked) progress.turns.push_back({progress.now, settings.sample ? 0 : uint32_t(block)});
}

Pause run_block(uint64_t number) {
    start_turn(number);
    progress.block_start = progress.barrier = progress.now;
    progress.acquired = 0;
    this_block.votes = 0, this_block.leavers = {};
    this_block.copies.clear(), this_block.known.clear(), this_block.flags.clear(), this_block.barriers.clear();
    if (settings.checked) start_shared();
    return run_threads();
}

bool in_a_stack(const void* at, size_t count) { return stacks && overlaps(at, count, stacks, ALL_STACKS); }

void open_stacks(bool open) {
    static bool is_open = true;
    if (std::exchange(is_open, open) == open || !stacks) return;
    if (!open) mprotect(stacks, ALL_STACKS, PROT_NONE);
    for (int each = 0; open && each < fiber_count; ++each)
        mprotect(stacks + each * STACK_BYTES + GUARD, STACK_BYTES - GUARD, PROT_READ | PROT_WRITE);
}

std::string name_of(uint32_t number, uint3 within) { return spell(index_of(number, within), within); }

void run(const Launch& launch, const Body& body, size_t body_bytes, size_t shared_limit) {
    who = who_is_running, open_stacks(true);
    gridDim = launch.grid;
    shape_block(launch.block, body, body_bytes);
    progress.launch = &launch;
    progress.shared_bytes = dynamic_region().bytes = launch.shared_bytes;
    progress.shared_limit = shared_limit;
    progress.launch_start = progress.grid_barrier = ++progress.now;
    progress.turns.clear(), forget_spins();
    progress.fenced = false, progress.block_fences.clear();
    ++progress.launches;
    if (watching) allow_host_imports(false);
    const uint64_t blocks = uint64_t(gridDim.x) * gridDim.y * gridDim.z;
    if (observer) {
        observer->run_blocks(blocks);
    } else if (!settings.sample && settings.scheduler) {
        settings.scheduler->run_cores();
    } else if (!settings.sample && launch.cooperative) {
        run_blocks_together();
    } else if (!settings.sample) {
        for (uint64_t number = 0; number < blocks; ++number) run_block(number);
    } else if (progress.launches <= MOST_SAMPLED && !(settings.core && sampled > settings.sample)) {
        // A core that was left in mid-run still holds its buffers, so it takes no other kernel.
        sampled = 0;
        settings.scheduler ? settings.scheduler->run_cores() : void(run_block(blocks - 1));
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
    if ((sampled += (bytes + 3) / 4) > settings.sample) leave_block();
}

void leave_block() {
    runnable_count = this_block.votes = 0;
    progress.manner = Access::plain;
    _longjmp(host, 1);
}

int lane() { return running().lane; }

void yield_to_others() {
    progress.thread->state = Thread::yielded;
    if (!_setjmp(progress.thread->resume)) pass_on();
}

__attribute__((noinline)) void pause_block() {
    Thread& me = running();
    me.stack_pointer = uintptr_t(__builtin_frame_address(0)) - 512;  // with this function's own frame
    why_paused = Pause::polling;
    if (!_setjmp(me.resume)) _longjmp(host, 1);
}

int wait_at_barrier(int site, bool vote, const void* place) {
    Thread& me = running();
    me.state = Thread::at_barrier, me.site = site, me.place = place;
    this_block.votes += vote;
    if (!_setjmp(me.resume)) pass_on();
    return int(progress.thread->outcome.value);
}

int barrier(int site, bool vote) { return wait_at_barrier(site, vote, __builtin_return_address(0)); }

}  // namespace opbook
