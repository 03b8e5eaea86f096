// Evidence that a check's outputs are the device's work: what stored each byte, and what the host has read.
#include <algorithm>
#include <utility>

#include "simulator.h"

namespace opbook {

bool watching;
size_t stores_noted;
void (*wipe_chip)();

namespace {

constexpr size_t MOST_OPERANDS = 1 << 24;
size_t read_by_host, read_before_a_store;  // bytes of the device's data; the second when global memory was last written
size_t exposed;                            // bytes that this launch has stored where the host can read them
bool keeping_downloads, faulty, wholly_faulty, keeping_operands, only_products;
int on_trial;
std::vector<float> operands, aimed_at;
std::string downloads;

// Calls `visit` with each stretch of the range that lies in one region: its sources, its offset and its length.
template <typename Visit> void each_part(const void* start, size_t count, Visit visit) {
    for (size_t done = 0, length; done < count; done += length) {
        const char* at = static_cast<const char*>(start) + done;
        Region* region = region_at(at);
        bool known = region && region->holds(at, 1) && region->kind != Region::shared;
        length =
            std::min<size_t>(count - done, known ? region->base + region->bytes - at : 4096 - uintptr_t(at) % 4096);
        if (known) visit(region->sources_at(at), done, length);
    }
}

bool may_be_the_devices(Source source) { return source == Source::device || source == Source::overwritten; }
// Whether the running thread has made the last store there, or the last call of an atomic function.
bool has_stored(Region& region, const void* at, size_t count) {
    auto is_its_store = [](const Access& last) {
        return last.kind != Access::read && last.time >= progress.block_start && last.thread == progress.thread->number;
    };
    const History& history = *region.history(static_cast<const char*>(at) - region.base, count);
    return is_its_store(history.write) || is_its_store(history.recent);
}
bool is_the_hosts(Source source) { return source == Source::host || source == Source::overwritten; }

bool is_aimed_at(double value) {
    return value == value && std::binary_search(aimed_at.begin(), aimed_at.end(), float(value));
}

// Before a load from shared memory: each value that is aimed at changes, if it is passing from one thread to another.
template <typename T> void spoil_what_others_stored(Region& region, const void* at, size_t count) {
    T* values = static_cast<T*>(const_cast<void*>(at));
    for (T* value = values; value < values + count / sizeof(T); ++value)
        if (float(*value) == *value && is_aimed_at(*value) && !has_stored(region, value, sizeof(T))) *value *= 0.75f;
}

}  // namespace

Source* Region::sources_at(const void* at) {
    if (!sources) sources = static_cast<Source*>(calloc(bytes, 1));
    if (!sources) stop("crash", "the host has no memory left for the sanitizer");
    return sources + (static_cast<const char*>(at) - base);
}

void witness_access(Region& region, const void* at, size_t count, Access::Kind kind) {
    if (kind != Access::write) region.loaded += count;
    if (region.kind == Region::shared) {
        if (faulty && on_trial & shared_memory && kind == Access::read)
            spoil_what_others_stored<float>(region, at, count), spoil_what_others_stored<double>(region, at, count);
        return;
    }
    Thread& thread = *progress.thread;
    if (kind != Access::write) {
        // Any scratch may be a copy of an input. But a flag is read again and again.
        const size_t loaded = std::exchange(thread.last_load, at) == at && !region.input ? 0 : count;
        progress.bytes_loaded += loaded;
        progress.busiest.loaded = std::max(progress.busiest.loaded, thread.loaded += loaded);
        progress.busiest.span = std::max(progress.busiest.span, thread.span += loaded);
        if (kind != Access::read && region.output) progress.bytes_added_up += loaded;
    }
    if (kind == Access::read) return;
    Source* sources = region.sources_at(at);
    if (!region.input || region.output) {  // scratch too, since a copy could then fill the output
        // A thread may store one place many times, and something else may have stored it first.
        const bool is_first = !observer && !has_stored(region, at, count);
        thread.filled += is_first ? count : count - std::count(sources, sources + count, Source::device);
        progress.busiest.filled = std::max(progress.busiest.filled, thread.filled);
    }
    std::fill_n(sources, count, Source::device);
    if (region.kind != Region::global) exposed += count;
    note_store();
}

void witness_shuffle(uint64_t received) {
    progress.busiest.shuffled = std::max(progress.busiest.shuffled, progress.thread->shuffled += received >> 32 ? 2 : 1);
}

// What a library function could now read unseen counts as read.
void witness_end_of_launch() {
    if (host_reads_unseen) read_by_host += exposed, start_shared(), open_stacks(false);
    if (host_reads_unseen && wipe_chip) wipe_chip();
    wipe_printing();
    exposed = 0;
    progress.in_turn.loaded += progress.busiest.loaded, progress.in_turn.filled += progress.busiest.filled;
    progress.in_turn.shuffled += progress.busiest.shuffled, progress.in_turn.span += progress.busiest.span;
    progress.busiest = {};
}

void witness_fill(const void* at, size_t count, Source source) {
    if (!watching) return;
    each_part(at, count, [&](Source* sources, size_t, size_t length) { std::fill_n(sources, length, source); });
}

size_t bytes_of_the_device(const void* at, size_t count) {
    size_t found = 0;
    each_part(at, count, [&](Source* sources, size_t, size_t length) {
        found += std::count_if(sources, sources + length, may_be_the_devices);
    });
    return found;
}

void witness_host_read(const void* at, size_t count) { read_by_host += bytes_of_the_device(at, count); }

void witness_host_store(const void* at, size_t count) {
    each_part(at, count, [](Source* sources, size_t, size_t length) {
        for (Source* each = sources; each < sources + length; ++each)
            *each = may_be_the_devices(*each) ? Source::overwritten : Source::host;
    });
}

void witness_copy(const void* dst, const void* src, size_t count, const Region* to) {
    if (!watching) return;
    std::vector<Source> copied(count, Source::host);
    uint32_t followed = 0;
    each_part(src, count, [&](Source* sources, size_t at, size_t length) {
        std::copy_n(sources, length, &copied[at]);
        followed = std::max(followed, region_at(static_cast<const char*>(src) + at)->followed);
    });
    if (to && to->kind != Region::pinned) {
        // A variable's pages are regions only once they have been used.
        if (to->kind == Region::variables)
            for (uintptr_t at = uintptr_t(dst); at < uintptr_t(dst) + count; at = (at | 4095) + 1)
                if (!region_at(reinterpret_cast<void*>(at))) variables_at(at);
        each_part(dst, count, [&](Source* sources, size_t at, size_t length) {
            std::copy_n(&copied[at], length, sources);
            Region* part = region_at(static_cast<const char*>(dst) + at);
            part->followed = std::max(part->followed, followed);
        });
        progress.bytes_copied += bytes_of_the_device(dst, count);
        if (Region* from = region_at(src)) from->loaded += count;
        // The host can reach the other kinds too, and its reads there are counted when it makes them.
        if (to->kind != Region::global && host_reads_unseen) witness_host_read(src, count);
        return note_store();
    }
    witness_host_read(src, count), witness_fill(dst, count, Source::host);
    if (!keeping_downloads) return;
    for (size_t at = 0; at < count; ++at)
        downloads += copied[at] == Source::device ? static_cast<const char*>(src)[at] : RUBBISH;
    downloads.resize((downloads.size() + 3) / 4 * 4);
}

void witness_operands(double a, double b, Computing by, bool is_a_product) {
    if (keeping_operands && on_trial & by && (is_a_product || !only_products) && operands.size() < MOST_OPERANDS)
        operands.insert(operands.end(), {float(a), float(b)});
}

// A result that only passes through, by adding 0 or multiplying by 1, stays as it is.
double with_any_fault(double result, double a, double b, bool is_arithmetic, Computing by) {
    if (!(on_trial & by)) return result;
    auto is_plain = [](double operand) { return operand == 0 || operand == 1 || operand == -1; };
    if (aimed_at.size() && !is_aimed_at(a) && !is_aimed_at(b)) return result;
    return wholly_faulty || (faulty && is_arithmetic && !is_plain(a) && !is_plain(b)) ? result * 0.75 : result;
}

void try_matrix_operands(std::vector<float>& values) {
    if (on_trial & matrix_unit && (faulty || keeping_operands))
        for (float& value : values) witness_operands(value, value, matrix_unit), value *= faulty ? 0.75f : 1;
}

void note_store() { read_before_a_store = read_by_host, ++stores_noted; }
void start_evidence() { read_by_host = read_before_a_store = 0, downloads.clear(); }

std::string evidence_of(Region& region) {
    Source* sources = region.sources_at(region.base);
    if (region.input) return printed("loaded\t%zu\t%s\n", region.loaded, region.name.c_str());
    size_t missing = std::count_if(sources, sources + region.bytes, is_the_hosts);
    return printed("not stored\t%zu\t%s\n", missing, region.name.c_str());
}

void start_watching() {
    if (watching || !settings.checked) return;
    watching = true;
    open_device_memory(false);
}

}  // namespace opbook

OPBOOK_ENTRY(opbook_read_by_host) { return opbook::read_before_a_store; }

// For a model's tensor, which is part of a buffer that has not been described.
OPBOOK_ENTRY(opbook_watch_input) {
    opbook::start_watching();
    return opbook::witness_fill(words[0].pointer, words[1].integer, opbook::Source::device), 0;
}

OPBOOK_ENTRY(opbook_put_on_trial) { return opbook::on_trial = words[0].integer; }

// If a result is a unit's work, a fault in that unit changes it.
OPBOOK_ENTRY(opbook_inject_fault) { return opbook::faulty = true; }
// Only in arithmetic on these floats, which come in order.
OPBOOK_ENTRY(opbook_aim_fault) {
    const auto* first = reinterpret_cast<const float*>(opbook::received.data());
    return opbook::aimed_at.assign(first, first + opbook::received.size() / sizeof *first), 0;
}
// In every operation on floats, for a task whose formula may have no sum or product.
OPBOOK_ENTRY(opbook_inject_every_fault) { return opbook::wholly_faulty = true; }

// The values that the units on trial have computed with, since the first of these. Its word asks for factors alone.
OPBOOK_ENTRY(opbook_keep_operands) { return opbook::only_products = words[0].integer, opbook::keeping_operands = true; }
OPBOOK_ENTRY(opbook_operands) {
    opbook::reply.assign(reinterpret_cast<char*>(opbook::operands.data()), opbook::operands.size() * sizeof(float));
    return opbook::operands.clear(), opbook::keeping_operands = false;
}

// For an answer that makes its own copies. What it downloads is kept, with rubbish for what no kernel stored.
OPBOOK_ENTRY(opbook_keep_downloads) { return opbook::start_watching(), opbook::keeping_downloads = true; }
OPBOOK_ENTRY(opbook_downloads) { return opbook::reply = opbook::downloads, 0; }
