// What the parts of the simulated AI core know of each other. To the engine, a core is a block of one thread.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <tuple>

#include "engine/block.h"
#include "engine/streams.h"
#include "opbook_vector_core.h"

namespace opbook::ascend {

constexpr int64_t BLOCK = 32, REPEAT = 256, MOST_BYTES = 256 << 10;
constexpr int64_t FRACTAL = 512, SIDE = 16;  // a fractal has 16 rows of one block each
constexpr int PIPES = 7, MEMORIES = int(Hardware::MAX), EVENT_IDS = 8, MUTEXES = 32;
constexpr size_t MOST_BUFFERS = 64, WINDOWS = MOST_BUFFERS + 32, MOST_LIVE_CORES = 108;
#define CALLER __builtin_return_address(0)

constexpr int64_t parts_of(int64_t count, int64_t part) { return (count + part - 1) / part; }
constexpr int64_t rounded_up(int64_t count, int64_t part) { return parts_of(count, part) * part; }

struct Chip {
    std::string name;
    int arch, cores, cube_cores;
    int64_t bytes[MEMORIES];
};
extern Chip chip;

// For each pipe, how many of its instructions are known to have finished.
using Counts = std::array<uint32_t, PIPES>;
using OtherCores = std::map<uint32_t, Counts>;  // by their serial numbers

struct Clock : Counts {
    const OtherCores* others;  // null until a core has waited for another
    void join(const Clock& other);
};

struct Instruction {
    const char* name;
    const void* place;
    Pipe pipe;
    Clock after;     // with itself, on its own pipe
    int64_t amount;  // bytes for a copy, multiply-adds for the Cube unit, and otherwise elements
    int item_bytes;
    int slot;                   // which of its queue's buffers it works on, or -1
    int unit_flag = 0;          // with which Mmad and Fixpipe wait for each other
    bool is_global = false;     // whether it reaches global memory
    bool has_followed = false;  // whether it has read any of the input that is followed
};

// An instruction of any core, by its number in its pipe. 0 is none.
struct Mark {
    uint32_t core, number;
    Pipe pipe;
};

// An undefined value may be copied and computed with, as padding is. It is a fault only where it is used.
using Origin = uint16_t;  // of an undefined value, or 0
constexpr Origin NEVER_WRITTEN = 1;

// What last used a block of 32 bytes. Another core can only write there.
struct Use {
    Mark write;
    Counts reads;
    bool had_followed;  // before that write
};

// Which element of which matrix a pair of bytes holds. See layouts.cpp.
struct Tag {
    uint32_t matrix, index;
};

struct Memory {
    char* bytes;
    std::vector<Origin> origins;
    std::vector<Use> uses;
    std::vector<Tag> tags;      // but not in the Unified Buffer
    int64_t taken, at_the_top;  // bytes, by the TPipe and by arrays
};

struct Buffer {
    enum State { scratch, fixed, idle, held, queued, gone };
    State state;
    TPosition position;
    int owner, slot;
    int64_t start, bytes;
    char* data;
    int window;  // -1 if its data is at its own address
    uint32_t lease;
    const void* place;  // of what last changed its state
    Clock handed_on;
    Hardware memory() const { return memory_at(position); }
};

// A queue, a TBuf or an array.
struct Owner {
    std::string name;
    Plan plan;
    int pool, first, count, next;  // the last three are of its buffers
    bool has_events, is_gone;
    std::deque<int> waiting;
};

struct Pool {
    Hardware memory;
    int64_t start, bytes, taken;
};

struct Flag {
    const void* set_at;
    Clock clock;
    bool taken;
};

constexpr uint64_t KEEPS_INFINITY = 1ull << 48, SATURATES_GLOBALLY = 1ull << 60;  // bits of the control register

// What a core's own registers hold. Each starts as it is here.
struct Modes {
    bool mask_counts = false;
    Extent mask = {-1, 0, {~0ull, ~0ull}};
    Atomic atomic = Atomic::none;
    Type atomic_type = Type::f32;
    std::shared_ptr<struct CubeState> cube;
    int matmuls = 0;
    const void* caller = nullptr;  // of a call that is made of others, whose instructions all take its place
    bool is_served = false;        // by its Cube core, since REGIST_MATMUL_OBJ
    uint64_t control = KEEPS_INFINITY | SATURATES_GLOBALLY;
    std::optional<uint64_t> pad_value, dequant;
    Local dequant_table;
    bool cache_is_fresh = false;
    Axes copy_loops[2];  // inwards and outwards
    std::array<char, 16> comparison{};
    std::array<uint16_t, 4> merged{};
    struct {
        double value;
        int64_t index;
        Origin origin;
    } reduced{};
    int64_t squeezed = 0, last_squeezed = 0;  // bytes, by Reg::Squeeze: the AR register, and its latest step
};

struct Core {
    enum Kind { vector, cube, either };  // the last is a vector core whose kernel has no type, so that it may do both
    Kind kind;
    uint32_t serial, group;  // a group is what a launch counts: a Cube core and its vector cores
    int sub_index;
    Core* partners[3];  // all of its group, with any Cube core first
    Modes modes;

    Clock known[PIPES];
    std::deque<Instruction> issued[PIPES];
    Instruction* latest;
    Flag flags[PIPES][PIPES][EVENT_IDS], mutexes[MUTEXES];

    Memory memories[MEMORIES];
    void* pipe;
    std::deque<Buffer> buffers;  // each memory as a whole comes first, under its own number
    std::deque<Owner> owners;
    std::vector<Pool> pools;
    size_t first_of_pipe;    // the owners before this are of TPipes that have been destroyed
    int in_window[WINDOWS];  // a buffer, or 0
    std::map<std::tuple<TPosition, int64_t, int64_t>, int> fixed;
    std::map<std::pair<int64_t, int64_t>, int> arrays;

    bool started, finished;
    std::function<bool()> may_go_on;  // while it waits for other cores
    std::string awaited;
    const void* waits_at;
    SavedBlock saved;
};

// cores.cpp
extern Core* core;  // the one that is running
struct Team {
    int cubes, vectors;  // in each group
    bool can_wait;       // whether its kernel's type lets cores wait for each other
    int size() const { return cubes + vectors; }
};
extern Team team;
extern Scheduler& scheduler;
std::string name_of_core(uint32_t serial);
void wait_until(std::function<bool()> ready, const std::string& awaited, const void* place);
void require_a_core();
// Whether this core has the unit that a call needs. In a kernel for both kinds of core, the other kind passes it over.
bool runs_on(Core::Kind kind, const char* call);

// cross_core.cpp
void start_cross_core();
void end_cross_core();
void note_global_access(Region& region, const void* at, size_t bytes, Access::Kind kind);
void stamp();
OtherCores finished_before(Pipe pipe);  // for another core to come after
void come_after(const OtherCores& finished);
void start_handshakes();
bool has_waited_for(const Access& earlier);

// pipes.cpp
Instruction& issue(const char* name, const void* place, Pipe pipe, int64_t amount, int item_bytes);
Instruction& issue_anywhere(const char* name, const void* place, Pipe pipe, int64_t amount, int item_bytes);
inline Instruction& current() { return *core->latest; }
inline Mark current_mark() { return {core->serial, current().after[int(current().pipe)], current().pipe}; }
bool has_finished(Mark earlier);  // as far as the current instruction knows
const char* name_of(Pipe pipe);
Clock signal(Pipe from);
void await(Pipe to, const Clock& clock);
const OtherCores* kept(OtherCores others);  // until the launch ends
void start_clocks();
void end_pipes();
extern std::string timeline;
extern bool timing;

// queues.cpp
const Buffer& buffer_of(Local tensor);
const Buffer& known_buffer(Local tensor);
Local tensor_in(int buffer, int64_t offset);
std::string name_of(const Buffer& buffer);
int add_buffer(Buffer::State state, TPosition position, int owner, int slot, int64_t start, int64_t bytes, bool apart);
void check_room(const std::string& name, Hardware memory, int64_t more);

// memory.cpp. Bytes of a core's memory that the current instruction may use.
struct Span {
    const Buffer* buffer;
    char* bytes;
    Origin* origins;
    Tag* tags;  // one for each two bytes, or null
    Origin origin_at(int64_t offset, int count) const;
};

const char* name_of(Hardware memory);
void start_memories(Core& core, size_t slot);
// In a window, a buffer's bytes lie far from the others', so that a pointer which runs off is still known to be its.
char* window_at(int window);
void put_windows_away();
void bring_windows_back();
bool is_local(const void* at);
Local tensor_at(const void* at);
void extend(Core& of, Hardware memory, int64_t end);
void clear(const Buffer& buffer);
void forget_origins();
Origin known_origin(bool spoiled = false);
Origin new_origin(const std::string& message, bool spoiled = false);
void report_undefined(const char* kind, Origin origin, const std::string& use);
void require_alignment(Local tensor, int64_t alignment = BLOCK);
void require_memory(Local tensor, Hardware memory, const char* role);
// It stops, unless the bytes that are reached from the buffer's start are in L0, and no other tensor has them.
void report_overrun(const Buffer& buffer, int64_t bytes, const std::string& message);
// `of` is another core of this one's group, whose memory is reached at the tensor's address.
Span reach(Local tensor, int64_t offset, int64_t bytes, bool writing, Core* of = nullptr);

// copies.cpp
Region& reach_global(const void* base, int64_t offset, int64_t bytes, Access::Kind kind);
void read_global(Span to, const void* base, int64_t offset, int64_t bytes);
void write_global(void* base, int64_t offset, Span from, int64_t bytes, Type type);  // with any atomic operation
void check_cache_line(const Region& region, const void* at);

// layouts.cpp
// `address` is null for a result of Mmad. A copy that makes no fractals has one row, as long as itself.
uint32_t new_matrix(const void* address, int64_t columns, int64_t row_stride, int item_bytes, bool in_fractals);
void tag(Span span, uint32_t matrix, int64_t first_index, int64_t count, int item_bytes);
void untag(Span span, int64_t bytes);
void check_layout(const char* operand, const char* layout, int64_t rows, int64_t columns, int64_t fractal_columns,
                  const std::function<Tag(int64_t, int64_t)>& tag_at);
void forget_matrices();

// numbers.cpp
const char* name_of(Type type);
double load(const char* from, Type type);
void store(char* into, Type type, double value);
double load_at(const char* base, int64_t index, Type type);  // these two also find an element of 4 bits
void store_at(char* base, int64_t index, Type type, double value);
// A double cannot hold every integer of 64 bits: move those as bytes, and compute with them as Integers.
using Integer = __int128;
Integer load_integer(const char* from, Type type);
void store_integer(char* into, Type type, Integer value);  // it wraps
Integer saturated(Integer value, Type type);
// To a value that `type` holds exactly. Integers and floats of 4 bits saturate, and other floats overflow.
double rounded(double value, Type type, RoundMode mode);
double largest(Type type);
void require_type(Type type);

struct Tally {
    int64_t computed;                  // elements
    int64_t multiplied, in_registers;  // products of floats, by vector calls and by vector functions
    int64_t by_threads, threads;       // accesses, and the threads that made any
    int64_t could_multiply;            // elements of the vector calls that can make a product of two tensors
    int64_t by_busiest_thread;         // accesses too
    int64_t in_turn[MOST_LIVE_CORES];  // the same for each core, over all its calls
    int64_t copied_out;                // bytes
    int64_t scalar_loaded;             // bytes that the scalar unit or threads have read
    int64_t vector_work;               // elements, in all that vector units have done
    int64_t by_mmad, by_matmul;        // multiply-adds, by Mmad and by Matmul objects
};
extern Tally tally;
void reset_mask();

// registers.cpp and threads.cpp
extern int functions_open;
void require_model(const char* model);
void run_threads_of_launch(Sides threads, const Body& body, size_t body_bytes);
void watch_thread(const void* at, size_t count, Access::Kind kind);

// provenance.cpp. `follow_block` returns whether the block holds any of that input, and would still after a write.
extern bool is_following;
void note_followed_read(const void* at, int64_t bytes);
void follow_global(Region& region, const void* at, int64_t bytes, Access::Kind kind);
bool follow_block(const Core& owner, const Use& use, const void* at, int64_t bytes, bool writing);

// pointers.cpp
bool watch_pointer(const void* at, size_t count, Access::Kind kind, const void* place);

// launch.cpp. A copy by the host that waits for no stream races with any kernel that was launched and has not yet run.
extern int64_t dynamic_bytes;  // of the running launch
void note_host_copy(const void* at, size_t bytes, bool writing, const void* place);
void check_host_copies(const Region& region, const char* at, size_t bytes, bool writing);
void require_set(const char* what, uint32_t value);

}  // namespace opbook::ascend
