// What the simulator's parts know of each other.
#pragma once

#define OPBOOK_SIMULATOR
#include <opbook_engine.h>
#include <setjmp.h>

#include <string>
#include <utility>
#include <vector>

#include "server.h"

namespace opbook {

constexpr int MOST_THREADS = 2048, MOST_LANES = 128;
constexpr size_t MOST_SHARED = 256 << 10, MOST_ARGUMENT_BYTES = 32 << 10;
constexpr size_t STACK_BYTES = 768 << 10;  // a real thread may have 512 KiB of local memory
// What undefined values are made of. In every format it is a huge number, which even fmaxf passes on.
constexpr unsigned char RUBBISH = 0x7b;

struct Access;

// For a device whose cores wait for each other. It runs each as a block, under a number of its own choosing.
struct Scheduler {
    virtual void run_cores() = 0;
    virtual std::string name_of_core(uint32_t block) = 0;
    virtual bool has_waited_for(const Access& earlier) = 0;  // the running core, for another's access
};

struct Settings {
    int threads_per_block;
    size_t shared_bytes, shared_bytes_on_request;
    bool checked, tracing;
    const char* core = nullptr;  // what a block is called, where it is launched with one thread, which goes unnamed
    const char* shared = "shared memory";
    int grain = 2;  // a new history covers 2^grain bytes
    // At a real model's sizes, only this many words are accessed, in the last block of each launch. Otherwise 0.
    size_t sample = 0;
    Scheduler* scheduler = nullptr;
    std::string (*name_of_core)(uint32_t block, int thread) = nullptr;  // where each of a block's threads is a core
};
extern Settings settings;

// A logical clock. It ticks when a launch or a block starts and when threads meet, which is all that orders accesses.
using Time = uint32_t;

// Where a thread is in a metered cell's source. Lanes that are in the same position run one instruction together.
struct Position {
    uint64_t path;                   // a hash of the calls and the rounds of loops that led here
    uint64_t site;                   // of the statement
    uint64_t own_site;               // of the last that was in the kernel's own file
    uint32_t held, held_by_callers;  // bytes of local variables
};

// What a fiber holds for the thread of one block.
struct Context {
    enum State { ready, at_barrier, in_warp, yielded, done };
    State state;
    bool started;
    jmp_buf resume;
    uintptr_t stack_pointer;
    // What it waits in, and where.
    int site;
    Together what;
    Lanes mask;
    uint64_t value;
    int source;
    const void* place;
    Outcome outcome;
    // In this block: bytes that it has loaded, bytes of outputs and scratch that it has stored, and words by shuffles.
    size_t loaded, filled, shuffled;
    // Bytes in the longest chain of loads that it has made, or waited for at a barrier or in a warp's call. Flags are
    // not followed, since threads may rightly take turns at a lock.
    size_t span;
    const void* last_load;
    Time fenced_at;
    const void* last_store;  // its place, unless a fence has come since
    // For telling that it spins.
    int polls;
    const void* polled;
    size_t fingerprint;
    Position position;
};

struct Thread : Context {
    int number, warp, lane;
    uint3 index;
    uintptr_t stack, stack_top;
    jmp_buf start;
    Time met[MOST_LANES];  // when it last met each lane, in a meeting of less than the whole warp
};

struct Access {
    enum Kind : uint8_t { read, write, atomic, retry };  // a retry is an atomicCAS, which plain reads may race with
    enum Manner : uint8_t { plain, relaxed, copied };    // of a volatile flag; by an asynchronous copy
    const void* place;
    Time time;  // 0 for none
    uint16_t thread;
    Kind kind;
    Manner manner;
};
// A copy that has not been waited for is after everything, and no thread's own.
constexpr Time NOT_LANDED = ~Time(0);
constexpr uint16_t NO_THREAD = 0xffff;

// A stretch of time in which one block runs. Only in a cooperative launch does a block have more than one.
struct Turn {
    Time start;
    uint32_t block;
};

struct Progress {
    Thread* thread;  // null on the host
    const Launch* launch;
    uint64_t block;  // its number
    bool forked;  // a core is running threads of its own
    uintptr_t arguments, arguments_bytes;
    Time now = 1, launch_start, block_start, barrier;
    Time turn_start, grid_barrier;  // the launch's start counts as a barrier of the grid
    Time warp_met[MOST_THREADS / 32];
    std::vector<Turn> turns;
    std::vector<Time> block_fences;  // of each block, when it last called __threadfence, or 0
    size_t shared_bytes, shared_limit;
    bool fenced;            // a thread of this launch has called __threadfence
    Time acquired;          // since then, when this block last read a flag, or 0
    Access::Manner manner;  // of the access that is being checked
    bool copying;           // whether that is either end of an asynchronous copy
    size_t flags_changed;   // by atomics, volatile stores and arrivals
    uint32_t launches;
    size_t bytes_stored;  // by kernels to global memory, since the trace began
    size_t bytes_copied;  // by the host's calls, from the device's data to the device, since then
    size_t bytes_loaded;  // by kernels, since then
    size_t bytes_added_up;  // those of them that atomic functions have loaded from an output
    // The most that one thread of this launch has done, and its sum over the launches, which run one after another.
    struct { size_t loaded, filled, shuffled, span; } busiest, in_turn;
    bool inputs_awaited;  // nothing puts this work after the caller's, which makes the inputs
};
extern Progress progress;

void run(const Launch& launch, const Body& body, size_t body_bytes, size_t shared_limit);
void fork_threads(dim3 block, const Body& body, size_t body_bytes);  // for a core. It returns when all have finished
void count_in_sample(size_t bytes);                                  // it leaves the block when the sample is whole
std::string name_of(uint32_t number, uint3 within);                  // such as (3,1), or 3 in one dimension

// What is remembered of a few bytes: the last write, the last other access, and an earlier one from further off.
struct History {
    Access write, recent, distant;
};

// What last stored a byte. The device's data is a check's floating inputs, what kernels store, and copies of those.
// A hook reports a whole word for a bit-field, so a byte that the host has `overwritten` may still be the device's.
enum class Source : uint8_t { host, device, zero, overwritten };

struct Region {
    enum Kind { global, pinned, managed, shared, variables };
    Kind kind;
    std::string name;
    char* base;
    size_t bytes, margin;
    size_t item_bytes = 0;  // 0 if not known
    size_t columns = 0;     // of an array with two axes
    int device = 0;
    bool freed = false, input = false, output = false, filled = false;
    History* histories = nullptr;
    int grain = settings.grain;
    uint32_t last_launch = 0;
    int traced_as = -1;
    Source* sources = nullptr;
    size_t loaded = 0;  // bytes, by the device
    uint32_t followed = 0;  // the last call in which it has held some of an input that a check follows

    bool holds(const void* at, size_t count) const {
        size_t offset = static_cast<const char*>(at) - base;
        return offset <= bytes && count <= bytes - offset && !freed;
    }
    std::string spell(const void* at) const;
    std::string why_not(const void* at) const;
    History* history(size_t offset, size_t count);
    Source* sources_at(const void* at);
    void mark_written(const void* at, size_t count);
};

Region* allocate(Region::Kind kind, size_t bytes);
void release(Region* region);
Region* variables_at(uintptr_t address);
Region* find_region(uintptr_t address);
size_t host_room(const void* at);  // the bytes from there to the end of its block, if that is known
Region& dynamic_region();
void use_shared(Region& region);
void start_shared();
std::vector<Region*> shared_arrays();  // that the launch may have used
void open_device_memory(bool open);
// Each of these three is of any byte of the range.
bool in_the_engine(const void* at, size_t count = 1);
bool in_a_stack(const void* at, size_t count = 1);        // of a device's thread
Region* device_region_in(const void* at, size_t count);  // the first of global or shared memory
void open_stacks(bool open);

inline bool overlaps(const void* at, size_t count, const void* start, size_t bytes) {
    return uintptr_t(at) - uintptr_t(start) < bytes || uintptr_t(start) - uintptr_t(at) < count;
}

struct Lookup {
    uintptr_t page;
    Region* region;
};
extern Lookup lookups[256];

// The region that an address is in or beside. No page is near two regions.
inline Region* region_at(const void* at) {
    uintptr_t page = uintptr_t(at) >> 12;
    Lookup& lookup = lookups[(page ^ page >> 8) & 255];
    if (lookup.page != page) lookup = {page, find_region(uintptr_t(at))};
    return lookup.region;
}

// A device may be shown each access through a pointer first. It returns true for one that it has checked for itself.
extern bool (*watcher)(const void* at, size_t count, Access::Kind kind, const void* place);

extern void (*before_bad_index)();  // a device may leave the thread there, before the finding

// While a profile is taken, this is told all that the device does.
struct Observer {
    virtual void run_blocks(uint64_t count) = 0;  // of a launch
    virtual void access(Region& region, const void* at, size_t count, Access::Kind kind, const void* place) = 0;
    virtual void warp_call(Together what) = 0;
    virtual void warp_has_met(int warp) = 0;  // all of its lanes are in one place, or have finished
    virtual void copies_land(size_t still_pending) = 0;
    virtual void barrier_passes(bool of_the_grid) = 0;
    virtual void turn_ends() = 0;
    virtual void transfer(const Region* to, const Region* from, size_t bytes, bool fills) = 0;  // null is the host
};
extern Observer* observer;
// While there is one, a mark for each stretch of a thread's stack that its code has been seen to touch.
constexpr size_t STACK_STRETCH = 16;
extern bool stack_touched[STACK_BYTES / STACK_STRETCH];

Region& on_device(const void* at, size_t count, Access::Kind kind, const void* place, bool must_be_written = true);
bool check_races(Region& region, const void* at, size_t count, Access::Kind kind, const void* place);
void settle_stores();
void before_atomic(const void* address);
void check_access(const void* at, size_t count, Access::Kind kind, const void* place);
void trace(Region& region, const void* at, size_t count, Access::Kind kind, const void* place);
void trace_launch(const Launch& launch);
void trace_download(const Region& region);
void trace_evidence(Region& region);
void on_host(const void* at, size_t count, Access::Kind kind);

// evidence.cpp. Once a check is watching, global memory is mapped only while a stream's work runs.
extern bool watching;
extern size_t stores_noted;
void start_watching();
void start_evidence();
void note_store();
void witness_access(Region& region, const void* at, size_t count, Access::Kind kind);
void witness_copy(const void* dst, const void* src, size_t count, const Region* to);  // null for the host's own
void witness_fill(const void* at, size_t count, Source source);
void witness_host_read(const void* at, size_t count);
void witness_host_store(const void* at, size_t count);
size_t bytes_of_the_device(const void* at, size_t count);  // those that may hold its data
std::string evidence_of(Region& region);
void witness_end_of_launch();
extern void (*wipe_chip)();  // for a device that keeps memories of its own
// What has a part in a result. A check puts some of these on trial: it keeps their operands, or has them miscalculate.
enum Computing { vector_calls = 1, vector_registers = 2, matrix_unit = 4, shared_memory = 8 };
void witness_operands(double a, double b, Computing by = vector_calls, bool is_a_product = false);
double with_any_fault(double result, double a, double b, bool is_arithmetic = true, Computing by = vector_calls);
void try_matrix_operands(std::vector<float>& values);
void allow_host_imports(bool allowed);
void refuse_import();
void check_callees(bool checking);
struct Stretch {
    uintptr_t start, bytes;
};
// What the last two hooks have checked, and then the constants that were last read.
extern "C" Stretch opbook_announced[3];
void* quiet_version(const std::string& name);  // of a function that prints. Null for any other
void wipe_printing();
void witness_shuffle(uint64_t received);
OPBOOK_ENTRY(opbook_start_trace);
extern bool host_reads_unseen;  // the cell imports a function that copies or compares memory, and is not instrumented

}  // namespace opbook
