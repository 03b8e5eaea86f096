// A core's four pipes. Instructions run here in the program's order, and clocks say what the chip would have ordered.
#include "core.h"

namespace opbook::ascend {

std::string timeline;
bool timing;

namespace {

constexpr int EVENT_IDS = 8;
constexpr size_t MOST_INSTRUCTIONS = 4'000'000, MOST_TIMELINE_BYTES = 16 << 20;
constexpr const char* PIPE_NAMES[] = {"S", "V", "MTE2", "MTE3"};

struct Flag {
    const void* set_at;
    Clock clock;
    bool taken;
};

Clock known[PIPES];
std::deque<Instruction> issued[PIPES];
Instruction* latest;
Flag flags[PIPES][PIPES][EVENT_IDS];

void require_the_kernel(const char* call) {
    if (progress.forked) stop("compile", format("a SIMT thread cannot use %s. It works through plain pointers", call));
    if (functions_open) stop("compile", format("a vector function cannot use %s. It works on registers", call));
}

Flag& flag_of(Pipe from, Pipe to, int id) {
    require_a_core(), require_the_kernel("a flag");
    if (from == Pipe::all || to == Pipe::all) stop("queue", "@flag a flag joins two pipes, and PIPE_ALL is not one");
    if (id < 0 || id >= EVENT_IDS) stop("queue", format("event id %d is not between 0 and %d", id, EVENT_IDS - 1));
    return flags[int(from)][int(to)][id];
}

std::string spell(Pipe from, Pipe to, int id) {
    return format("@flag flag %d of %s_%s", id, PIPE_NAMES[int(from)], PIPE_NAMES[int(to)]);
}

}  // namespace

void require_a_core() {
    if (!progress.thread)
        stop("launch", "this runs on the host, but only a core can. Is a kernel called without <<<...>>>?");
}

// The scalar unit hands out every instruction, so each comes after whatever that has waited for.
Clock signal(Pipe from) {
    Clock clock = known[int(Pipe::scalar)];
    for (int pipe = 0; pipe < PIPES; ++pipe)
        if (from == Pipe::all || from == Pipe(pipe)) clock.join(known[pipe]);
    return clock;
}

void await(Pipe to, const Clock& clock) { known[to == Pipe::all ? int(Pipe::scalar) : int(to)].join(clock); }

Instruction& issue(const char* name, const void* place, Pipe pipe, int64_t amount, int item_bytes) {
    require_the_kernel(name);
    return issue_anywhere(name, place, pipe, amount, item_bytes);
}

Instruction& issue_anywhere(const char* name, const void* place, Pipe pipe, int64_t amount, int item_bytes) {
    require_a_core();
    if (amount < 0) stop("out-of-bounds", format("%s is given a length of %lld", name, (long long)amount));
    require_set(name, amount);
    if (issued[int(pipe)].size() == MOST_INSTRUCTIONS)
        stop("timeout", format("one pipe has been given %zu instructions. Can this loop end?", MOST_INSTRUCTIONS));
    Clock& mine = known[int(pipe)] = signal(pipe);
    ++mine[int(pipe)];
    return *(latest = &issued[int(pipe)].emplace_back(Instruction{name, place, pipe, mine, amount, item_bytes, -1}));
}

Instruction& current() { return *latest; }
const Instruction& instruction(Pipe pipe, uint32_t number) { return issued[int(pipe)][number - 1]; }

void set_flag(Pipe from, Pipe to, int id) {
    Flag& flag = flag_of(from, to, id);
    if (flag.set_at)
        stop("queue", format("%s was set on {other}, and nothing has waited for it since", spell(from, to, id).c_str()),
             flag.set_at);
    flag.set_at = CALLER, flag.clock = signal(from);
}

void wait_flag(Pipe from, Pipe to, int id) {
    Flag& flag = flag_of(from, to, id);
    if (!flag.set_at)
        stop("queue", format("it waits for %s, which is not set. The chip would hang", spell(from, to, id).c_str()));
    await(to, flag.clock);
    flag.set_at = nullptr;
}

// Within one pipe, the simulator keeps the order anyway.
void pipe_barrier(Pipe pipe) {
    require_a_core();
    if (pipe == Pipe::all) await(pipe, signal(pipe));
}

int event_id(Pipe from, Pipe to, bool keep) {
    for (int id = 0; id < EVENT_IDS; ++id)
        if (Flag& flag = flag_of(from, to, id); !flag.taken) return flag.taken = keep, id;
    stop("capacity", format("all %d event ids between these pipes are taken", EVENT_IDS));
}

void release_event(Pipe from, Pipe to, int id) { flag_of(from, to, id).taken = false; }

// timeline.py reads these lines.
void end_pipes() {
    for (int from = 0; from < PIPES; ++from) {
        for (int to = 0; to < PIPES; ++to)
            for (int id = 0; id < EVENT_IDS; ++id) {
                if (const void* place = flags[from][to][id].set_at)
                    report("queue", format("%s is set, and never waited for", spell(Pipe(from), Pipe(to), id).c_str()),
                           nullptr, place);
                flags[from][to][id] = {};
            }
        for (const Instruction& each : issued[from]) {
            if (!timing) break;
            if (timeline.size() > MOST_TIMELINE_BYTES) stop("wasted-work", "it has too many instructions to count");
            timeline += printed("%u,%s,%u,%d,%s,%lld,%d,%d,%u,%u,%u,%u\n", progress.launches, progress.launch->name,
                                blockIdx.x, from, each.name, (long long)each.amount, each.item_bytes, each.slot,
                                each.after[0], each.after[1], each.after[2], each.after[3]);
        }
        issued[from].clear(), known[from] = {};
    }
}

}  // namespace opbook::ascend
