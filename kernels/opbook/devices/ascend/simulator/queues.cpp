// TPipe, which shares out the Unified Buffer, and the life of each buffer in a queue.
#include "core.h"

namespace opbook::ascend {
namespace {

constexpr int MOST_BUFFERS_A_POSITION = 8;

struct Owner {
    std::string name;
    Plan plan;
    int first, count, next;  // of its buffers
    std::deque<int> waiting;
};

void* the_pipe;
const char* next_name;
std::deque<Buffer> buffers;
std::deque<Owner> owners;
// Numbers are never given twice, so that what an earlier TPipe gave out is known for that.
int owners_before = 1;
uint32_t buffers_before = 1, leases;

Owner& owner_of(int number) {
    require_a_core();
    size_t index = number - owners_before;
    if (index >= owners.size())
        stop("queue", "@no-init-buffer this queue or TBuf has no memory: InitBuffer has not been called for it");
    return owners[index];
}

Local hand_out(int index) { return {buffers_before + index, buffers[index].lease, 0}; }

Buffer& find_buffer(Local tensor) {
    size_t index = tensor.buffer - buffers_before;
    if (index >= buffers.size())
        stop("queue", "this LocalTensor has no memory. One comes from AllocTensor, DeQue or Get");
    return buffers[index];
}

bool is_freed(const Buffer& buffer, Local tensor) {
    return buffer.state == Buffer::idle || buffer.lease != tensor.lease;
}

[[noreturn]] void stop_as_freed(const Buffer& buffer, const char* who) {
    bool idle = buffer.state == Buffer::idle;
    const char* when = idle ? "was freed on {other}" : "has been freed, and handed out again since";
    stop("queue", format("%s is given a tensor of %s that %s", who, owners[buffer.owner].name.c_str(), when),
         buffer.place);
}

// For the calls that give a buffer back to its queue.
Buffer& held_buffer(const char* call, const Owner& owner, Local tensor) {
    Buffer& buffer = find_buffer(tensor);
    const Owner& own = owners[buffer.owner];
    if (&own != &owner)
        stop("queue", format("%s.%s is given a tensor of %s", owner.name.c_str(), call, own.name.c_str()));
    if (is_freed(buffer, tensor)) stop_as_freed(buffer, call);
    if (buffer.state == Buffer::queued)
        stop("queue",
             format("%s is given a tensor that has been in %s since {other}. DeQue it first", call, own.name.c_str()),
             buffer.place);
    if (tensor.offset) stop("queue", format("%s takes the whole tensor, and not a part that starts further on", call));
    return buffer;
}

void check_room(const std::string& name, Plan plan, int64_t count, int64_t total) {
    if (total > chip.buffer_bytes)
        stop("capacity", format("with %s, the buffers take %lld bytes, but the Unified Buffer of the %s has %lld",
                                name.c_str(), (long long)total, chip.name.c_str(), (long long)chip.buffer_bytes));
    if (buffers.size() + count > MOST_BUFFERS)
        stop("capacity",
             format("@too-many-buffers with %s, the kernel has more than %zu buffers", name.c_str(), MOST_BUFFERS));
    for (const Owner& other : owners)
        if (other.plan.queued && other.plan.from == plan.from && other.plan.to == plan.to) count += other.count;
    if (plan.queued && count > MOST_BUFFERS_A_POSITION)
        stop("capacity",
             format("@too-many-buffers with %s, the queues at its position have %lld buffers, but can have at most %d",
                    name.c_str(), (long long)count, MOST_BUFFERS_A_POSITION));
}

}  // namespace

void open_pipe(void* pipe) {
    require_a_core();
    if (the_pipe) stop("queue", "a kernel can have only one TPipe at a time");
    the_pipe = pipe;
}

void close_pipe() {
    for (const Buffer& buffer : buffers) {
        const char* fate = buffer.state == Buffer::held ? "is never freed" : "is never taken out of the queue";
        if (buffer.state == Buffer::held || buffer.state == Buffer::queued)
            report("queue", format("this tensor of %s %s", owners[buffer.owner].name.c_str(), fate), nullptr,
                   buffer.place);
    }
    pipe_barrier(Pipe::all);
    owners_before += owners.size(), buffers_before += buffers.size();
    owners.clear(), buffers.clear();
    forget_origins();
    the_pipe = nullptr;
}

void* current_pipe() { return the_pipe; }
void name_next(const char* name) { next_name = name; }

int init_buffer(int earlier, Plan plan, int64_t count, int64_t bytes) {
    std::string name = next_name ? next_name : plan.queued ? "a queue" : "a TBuf";
    next_name = nullptr;
    if (!the_pipe) stop("queue", "InitBuffer is called on a TPipe that has been destroyed");
    if (earlier >= owners_before) stop("queue", format("InitBuffer has been called for %s already", name.c_str()));
    if (!count) stop("queue", format("%s is given no buffers", name.c_str()));
    require_set("InitBuffer", bytes);
    bytes = (bytes + BLOCK - 1) / BLOCK * BLOCK;
    int64_t start = buffers.empty() ? 0 : buffers.back().start + buffers.back().bytes;
    check_room(name, plan, count, start + count * bytes);
    int number = int(owners.size());
    owners.push_back({name, plan, int(buffers.size()), int(count)});
    for (int slot = 0; slot < count; ++slot) {
        buffers.push_back({plan.queued ? Buffer::idle : Buffer::scratch, number, slot, start + slot * bytes, bytes,
                           data_of(buffers.size())});
        clear(buffers.back(), true);
    }
    return owners_before + number;
}

Local get_scratch(int number, int64_t offset, int64_t bytes) {
    Owner& owner = owner_of(number);
    if (int64_t room = buffers[owner.first].bytes; offset + bytes > room)
        stop("out-of-bounds", format("%lld bytes are asked of %s, which has %lld", (long long)(offset + bytes),
                                     owner.name.c_str(), (long long)room));
    Local tensor = hand_out(owner.first);
    return tensor.offset = offset, tensor;
}

Local alloc_tensor(int number) {
    Owner& owner = owner_of(number);
    for (int tried = 0; tried < owner.count; ++tried) {
        int index = owner.first + owner.next;
        owner.next = (owner.next + 1) % owner.count;
        if (Buffer& buffer = buffers[index]; buffer.state == Buffer::idle) {
            await(owner.plan.from, buffer.handed_on);
            buffer.state = Buffer::held, buffer.lease = ++leases, buffer.place = CALLER;
            return clear(buffer, false), hand_out(index);
        }
    }
    stop("queue",
         format("AllocTensor finds no free buffer in %s, which has %d. One has been in use since {other}",
                owner.name.c_str(), owner.count),
         buffers[owner.first + owner.next].place);
}

void enque(int number, Local tensor, Pipe from) {
    Owner& owner = owner_of(number);
    Buffer& buffer = held_buffer("EnQue", owner, tensor);
    if (int depth = owner.plan.depth; depth && int(owner.waiting.size()) >= depth)
        stop("queue", format("EnQue finds %s full: its depth is %d", owner.name.c_str(), depth));
    buffer.state = Buffer::queued, buffer.place = CALLER, buffer.handed_on = signal(from);
    owner.waiting.push_back(owner.first + buffer.slot);
}

Local deque(int number, Pipe to) {
    Owner& owner = owner_of(number);
    if (owner.waiting.empty()) stop("queue", format("DeQue finds nothing in %s", owner.name.c_str()));
    int index = owner.waiting.front();
    owner.waiting.pop_front();
    await(to, buffers[index].handed_on);
    buffers[index].state = Buffer::held, buffers[index].place = CALLER;
    return hand_out(index);
}

void free_tensor(int number, Local tensor) {
    Owner& owner = owner_of(number);
    Buffer& buffer = held_buffer("FreeTensor", owner, tensor);
    buffer.state = Buffer::idle, buffer.place = CALLER, buffer.handed_on = signal(owner.plan.to);
}

int queued(int number) { return int(owner_of(number).waiting.size()); }

int idle(int number) {
    auto first = buffers.begin() + owner_of(number).first;
    return int(std::count_if(first, first + owner_of(number).count,
                             [](const Buffer& each) { return each.state == Buffer::idle; }));
}

int64_t bytes_from(Local tensor) { return known_buffer(tensor).bytes - tensor.offset; }
const Buffer& known_buffer(Local tensor) { return find_buffer(tensor); }

// A pointer does not say which AllocTensor it came from, so it is taken for the latest.
Local tensor_in(int index, int64_t offset) {
    Local tensor{buffers_before + index, 0, offset};
    return tensor.lease = find_buffer(tensor).lease, tensor;
}

const Buffer& buffer_of(Local tensor) {
    const Buffer& buffer = known_buffer(tensor);
    if (is_freed(buffer, tensor)) stop_as_freed(buffer, current().name);
    return buffer;
}

std::string name_of(const Buffer& buffer) {
    const std::string& name = owners[buffer.owner].name;
    return buffer.state == Buffer::scratch ? name : format("@queue-buffer a buffer of %s", name.c_str());
}

}  // namespace opbook::ascend
