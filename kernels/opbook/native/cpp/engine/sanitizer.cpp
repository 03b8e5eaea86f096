// A checked cell is compiled with -fsanitize=thread,alignment,bounds, and calls these functions in place of the
// sanitizers' own libraries. So every load and store comes here first, with its address.
#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "streams.h"

namespace opbook {

bool (*watcher)(const void*, size_t, Access::Kind, const void*);
void (*before_bad_index)();
Observer* observer;

namespace {

constexpr size_t MOST_PROFILED_HISTORY = 4 << 20;  // bytes of an array. Its history takes 12 times as many
constexpr size_t MOST_SAMPLED_ON_THE_HOST = 256 << 20;  // bytes written

size_t written_on_the_host;
bool copies_are_vectors;
const void* atomic_address;  // of the atomic function that has loaded, and has yet to store
size_t atomic_bytes;

const char* verb(Access::Kind kind) { return kind == Access::read ? "reads" : "writes"; }

inline bool lies_in(const void* at, size_t count, uintptr_t start, size_t bytes) {
    return count <= bytes && uintptr_t(at) - start <= bytes - count;
}

// The few of the engine's variables that a cell reads.
bool is_public(const void* at, size_t count) {
    auto within = [&](const auto& variable) { return lies_in(at, count, uintptr_t(&variable), sizeof variable); };
    return within(threadIdx) || within(blockIdx) || within(blockDim) || within(gridDim) || within(stdout) ||
           within(stderr) || (progress.thread && (within(warpSize) || within(progress.thread->outcome)));
}

Region& elsewhere(const void* at, Access::Kind kind) {
    if (Region* registered = registered_at(at)) return *registered;
    if (Region* variables = variables_at(uintptr_t(at))) return *variables;
    if (uintptr_t(at) < 1 << 20)
        stop("out-of-bounds", format("@null-pointer it %s through a null pointer", verb(kind)));
    if (msync(reinterpret_cast<void*>(uintptr_t(at) & -(64 << 10)), 1, MS_ASYNC) == 0 ||
        msync(reinterpret_cast<void*>(uintptr_t(at) & -4096), 1, MS_ASYNC) == 0)
        stop("device-memory",
             format("@host-memory it %s memory that is the host's, or another thread's own", verb(kind)));
    stop("out-of-bounds", format("it %s an address that is far from any buffer", verb(kind)));
}

// The compiler does not instrument the C library's writes, so the bytes have a say too.
bool untouched(const Region& region, const void* at, size_t count) {
    const auto* bytes = static_cast<const unsigned char*>(at);
    return region.output || std::all_of(bytes, bytes + count, [](unsigned char byte) { return byte == RUBBISH; });
}

// By depth, since the stacks' tops are staggered.
inline void mark_stack(const void* at, size_t count) {
    const size_t depth = std::min(progress.thread->stack_top - uintptr_t(at), STACK_BYTES - 1);
    for (size_t done = 0; done < std::min(count, depth); done += STACK_STRETCH)
        stack_touched[(depth - done) / STACK_STRETCH] = true;
}

inline void examine(const void* at, size_t count, Access::Kind kind, const void* place) {
    if (!progress.thread) return on_host(at, count, kind);
    if (lies_in(at, count, progress.thread->stack, STACK_BYTES)) return observer ? mark_stack(at, count) : void();
    if (kind == Access::read) {
        if (lies_in(at, count, progress.arguments, std::min(progress.arguments_bytes, MOST_ARGUMENT_BYTES))) return;
        if (in_the_engine(at) && is_public(at, count)) return;
    }
    if (!watcher || !watcher(at, count, kind, place)) on_device(at, count, kind, place);
}

inline void touch(const void* at, size_t count, Access::Kind kind, const void* place) {
    examine(at, count, kind, place);
    if (kind != Access::write) opbook_announced[1] = std::exchange(opbook_announced[0], {uintptr_t(at), count});
}

void check_alignment(const void* at, size_t alignment) {
    Region* region = progress.thread ? region_at(at) : nullptr;
    if (region && region->kind != Region::variables && uintptr_t(at) % alignment)
        stop("misaligned", format("its %zu-byte access starts at %s, whose address is not a multiple of %zu", alignment,
                                  region->spell(at).c_str(), alignment));
}

void* copy(void* dst, const void* src, size_t count, const void* place) {
    if (count) touch(src, count, Access::read, place), touch(dst, count, Access::write, place);
    return memmove(dst, src, count);
}

struct TypeCheck {
    const char* file;
    uint32_t line, column;
    const void* type;
    unsigned char log_alignment;
};

struct Type {
    uint16_t kind, width_and_sign;
    char name[1];
};

struct IndexCheck {
    const char* file;
    uint32_t line, column;
    const Type *array, *index;
};

}  // namespace

bool stack_touched[];

void on_host(const void* at, size_t count, Access::Kind kind) {
    if (at == &warpSize) stop("device-memory", "@host-warp-size the host reads warpSize, which only a kernel has");
    Region* region = device_region_in(at, count);
    if (region && (region->kind == Region::global || (watching && kind == Access::read)))
        stop("device-memory", format("the host %s %s, which is on the device. Only a kernel or a copy can reach it",
                                     verb(kind), region->spell(region == region_at(at) ? at : region->base).c_str()));
    if (in_a_stack(at, count) || (in_the_engine(at, count) && !(kind == Access::read && is_public(at, count))))
        stop("device-memory", format("the host %s memory that is the device's own", verb(kind)));
    // At a real model's sizes, a host's copy of an array would pass the check's limit on memory. This is no finding.
    if (settings.sample && kind != Access::read && (written_on_the_host += count) > MOST_SAMPLED_ON_THE_HOST)
        stop("limit", "the host writes more than the simulator can hold");
    if (watching && kind != Access::write) witness_host_read(at, count);
    if (watching && kind != Access::read) witness_host_store(at, count);
}

Region& on_device(const void* at, size_t count, Access::Kind kind, const void* place, bool must_be_written) {
    Region* found = region_at(at);
    Region& region = found ? *found : elsewhere(at, kind);
    if (!region.holds(at, count)) {
        if (region.kind == Region::variables && region.holds(at, 1)) {  // each page is a region of its own
            for (size_t done = 0, part; done < count; done += part) {
                const char* next = static_cast<const char*>(at) + done;
                part = std::min(count - done, region.bytes - uintptr_t(next) % region.bytes);
                on_device(next, part, kind, place, must_be_written);
            }
            return region;
        }
        bool starts_within = region.holds(at, 1);
        stop("out-of-bounds", format("@stray-access it %s ", verb(kind)) +
                                  region.why_not(starts_within ? region.base + region.bytes : at));
    }
    if (region.kind == Region::shared && region.last_launch != progress.launches) use_shared(region);
    if (settings.sample) {
        count_in_sample(count);
        if (region.kind != Region::shared) return region;
    }
    if (watching) witness_access(region, at, count, kind);
    if (streams_overlap && region.kind != Region::shared) check_streams(at, count, kind, place);
    if (settings.tracing) trace(region, at, count, kind, place);
    if (observer) observer->access(region, at, count, kind, place);
    if (kind != Access::read && region.kind == Region::global) progress.bytes_stored += count;
    if (region.input) {
        if (progress.inputs_awaited && !reported("launch"))
            report("launch", format("@early-read it reads %s on a stream that does not wait for the caller's, whose "
                                    "earlier work may still be storing it",
                                    region.spell(at).c_str()));
        if (kind != Access::read && !reported("input-modified"))
            report("input-modified",
                   format("it writes %s, but %s is an input", region.spell(at).c_str(), region.name.c_str()));
    } else if (observer && region.bytes > MOST_PROFILED_HISTORY) {
        return region;
    } else if (!check_races(region, at, count, kind, place) && must_be_written) {
        if (!reported("uninitialized") && untouched(region, at, count))
            report("uninitialized", format("it reads %s, which nothing has written yet", region.spell(at).c_str()));
    }
    return region;
}

void check_access(const void* at, size_t count, Access::Kind kind, const void* place) { touch(at, count, kind, place); }
void expect_vectors() { copies_are_vectors = true; }

void* copy_bytes(void* dst, const void* src, size_t bytes) {
    return copy(dst, src, bytes, __builtin_return_address(0));
}

void atomic_load(void* into, const void* address, size_t bytes, bool retries, bool replaces) {
    if (!progress.thread) stop("launch", "an atomic function is called on the host");
    before_atomic(address);
    if (settings.checked) {
        if (uintptr_t(into) - progress.thread->stack >= STACK_BYTES) stop("forbidden", "it reaches past the simulator");
        check_alignment(address, bytes);
        // An exchange may be what gives a place its first value.
        if (replaces && region_at(address) && !watcher)
            on_device(address, bytes, Access::atomic, __builtin_return_address(0), false);
        else
            touch(address, bytes, retries ? Access::retry : Access::atomic, __builtin_return_address(0));
    }
    atomic_address = address, atomic_bytes = bytes;
    memcpy(into, address, bytes);
}

void atomic_store(void* address, const void* value, size_t bytes) {
    if (address != std::exchange(atomic_address, nullptr) || bytes != atomic_bytes)
        stop("forbidden", "it reaches past the simulator");
    progress.flags_changed += memcmp(address, value, bytes) != 0;
    memcpy(address, value, bytes);
}

#define CALLER __builtin_return_address(0)
#define HOOKS(size)                                                                       \
    void __tsan_read##size(void* at) { touch(at, size, Access::read, CALLER); }           \
    void __tsan_write##size(void* at) { touch(at, size, Access::write, CALLER); }         \
    void __tsan_unaligned_read##size(void* at) { touch(at, size, Access::read, CALLER); } \
    void __tsan_unaligned_write##size(void* at) { touch(at, size, Access::write, CALLER); }
// The host's own atomics, as in a static variable's guard or a std::shared_ptr. One of its threads runs at a time.
#define UPDATE(bits, T, name, next)                         \
    T __tsan_atomic##bits##_##name(T* at, T value, int) {   \
        touch(at, sizeof(T), Access::atomic, CALLER);       \
        return std::exchange(*at, T(next));                 \
    }
#define ATOMICS(bits, T)                                                                                       \
    T __tsan_atomic##bits##_load(const T* at, int) { return touch(at, sizeof(T), Access::read, CALLER), *at; } \
    void __tsan_atomic##bits##_store(T* at, T value, int) {                                                    \
        touch(at, sizeof(T), Access::write, CALLER), *at = value;                                              \
    }                                                                                                          \
    UPDATE(bits, T, exchange, value)                                                                           \
    UPDATE(bits, T, fetch_add, *at + value)                                                                    \
    UPDATE(bits, T, fetch_sub, *at - value)                                                                    \
    UPDATE(bits, T, fetch_and, *at & value)                                                                    \
    UPDATE(bits, T, fetch_or, *at | value)                                                                     \
    UPDATE(bits, T, fetch_xor, *at ^ value)                                                                    \
    T __tsan_atomic##bits##_compare_exchange_val(T* at, T expected, T value, int, int) {                       \
        touch(at, sizeof(T), Access::retry, CALLER);                                                           \
        return std::exchange(*at, *at == expected ? value : *at);                                              \
    }                                                                                                          \
    int __tsan_atomic##bits##_compare_exchange_strong(T* at, T* expected, T value, int, int) {                 \
        touch(expected, sizeof(T), Access::read, CALLER), touch(expected, sizeof(T), Access::write, CALLER);   \
        const T wanted = *expected;                                                                            \
        return (*expected = __tsan_atomic##bits##_compare_exchange_val(at, wanted, value, 0, 0)) == wanted;    \
    }                                                                                                          \
    int __tsan_atomic##bits##_compare_exchange_weak(T* at, T* expected, T value, int, int) {                   \
        return __tsan_atomic##bits##_compare_exchange_strong(at, expected, value, 0, 0);                       \
    }

}  // namespace opbook

using namespace opbook;

#pragma GCC visibility push(default)
extern "C" {
HOOKS(1);
HOOKS(2);
HOOKS(4);
HOOKS(8);
HOOKS(16);
ATOMICS(8, uint8_t);
ATOMICS(16, uint16_t);
ATOMICS(32, uint32_t);
ATOMICS(64, uint64_t);

void __tsan_read_range(void* at, size_t count) { touch(at, count, Access::read, CALLER); }
void __tsan_write_range(void* at, size_t count) { touch(at, count, Access::write, CALLER); }
void __tsan_init() {}
void __tsan_func_entry(void*) {}
void __tsan_func_exit() {}
void __tsan_vptr_read(void* at) { touch(at, sizeof at, Access::read, CALLER); }
void __tsan_vptr_update(void* at, void*) { touch(at, sizeof at, Access::write, CALLER); }
void __tsan_atomic_thread_fence(int) {}

void* __tsan_memcpy(void* dst, const void* src, size_t count) {
    if (copies_are_vectors && (count == 8 || count == 16)) check_alignment(src, count), check_alignment(dst, count);
    return copy(dst, src, count, CALLER);
}

void* __tsan_memmove(void* dst, const void* src, size_t count) { return copy(dst, src, count, CALLER); }

void* __tsan_memset(void* dst, int value, size_t count) {
    if (count) touch(dst, count, Access::write, CALLER);
    return memset(dst, value, count);
}

void __ubsan_handle_type_mismatch_v1(const TypeCheck* check, const void* at) {
    check_alignment(at, size_t(1) << check->log_alignment);
}

// It knows the size of each axis of an array, and of arrays that are local to a thread.
void __ubsan_handle_out_of_bounds(const IndexCheck* check, int64_t index) {
    if (before_bad_index) before_bad_index();
    int unused = 64 - (1 << (check->index->width_and_sign >> 1));
    if (check->index->width_and_sign & 1 && unused > 0) index = int64_t(uint64_t(index) << unused) >> unused;
    const char* sizes = strrchr(check->array->name, '[') ? strchr(check->array->name, '[') : "";
    stop("out-of-bounds", format("it uses index %lld of an array of size %s", static_cast<long long>(index),
                                 std::string(sizes, strspn(sizes, "[]0123456789")).c_str()));
}

void __ubsan_handle_missing_return(void*) { stop("exception", "a function that must return a value ends without one"); }
}

// Where the linker sends a cell's own calls of the C library.
#ifdef __ELF__
extern "C" {
void* __wrap_memcpy(void*, const void*, size_t) __attribute__((alias("__tsan_memcpy")));
void* __wrap_memmove(void*, const void*, size_t) __attribute__((alias("__tsan_memmove")));
void* __wrap_memset(void*, int, size_t) __attribute__((alias("__tsan_memset")));

// The maths functions that store through a pointer.
#define STORED(at) (touch(at, sizeof *at, Access::write, CALLER), at)
#define STORING(f, T)                                                                \
    T __wrap_modf##f(T x, T* whole) { return modf##f(x, STORED(whole)); }            \
    T __wrap_frexp##f(T x, int* power) { return frexp##f(x, STORED(power)); }        \
    T __wrap_remquo##f(T x, T y, int* part) { return remquo##f(x, y, STORED(part)); } \
    void __wrap_sincos##f(T x, T* s, T* c) { sincos##f(x, STORED(s), STORED(c)); }
STORING(f, float)
STORING(, double)
STORING(l, long double)
}
#endif
#pragma GCC visibility pop
