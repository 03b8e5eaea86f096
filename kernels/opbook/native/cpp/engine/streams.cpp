// Streams and events. Work runs at the latest moment allowed, so that a missing wait always shows.
#include "streams.h"

#include <algorithm>
#include <deque>
#include <set>

using namespace opbook;

namespace opbook {

RunningWork running_work;
void (*stream_checker)(const void*, size_t, Access::Kind, const void*);
bool streams_overlap;

// A point in a stream.
struct Moment {
    cudaStream_t stream = nullptr;
    size_t count = 0;  // of the stream's work, ever
    size_t call = 0;   // the latest of a check's calls whose inputs are known to be ready by then
};

}  // namespace opbook

struct CUevent_st {
    Moment moment;
    StreamClock clock;
    size_t time = 0;
    bool timed = true;
};

struct CUstream_st {
    struct Work {
        std::vector<Moment> after;
        std::function<void()> run;
        size_t call;
        Origin origin;
        StreamClock clock;
    };
    size_t number = 0;
    StreamOptions options{};
    bool destroyed = false;
    size_t finished = 0, call = 0;
    size_t last_access = 0;  // the count of its work, up to the last piece that touches memory
    StreamClock clock;
    std::deque<Work> queue;

    Moment end() { return {this, finished + queue.size(), call}; }
    bool blocking() const { return options.flags != cudaStreamNonBlocking; }
};

namespace {

constexpr int MOST_SAMPLED_WORK = 2000;
constexpr int PATIENCE = 100;  // queries in a row, after which the work is done, so that polling ends
constexpr float MILLISECONDS_PER_WORK = 0.01f;

std::deque<CUstream_st> streams(1);  // the first is the default stream
std::set<cudaEvent_t> live_events;
size_t calls, call_on_host, works_enqueued;
int times_asked;

cudaStream_t known(cudaStream_t stream) {
    if (!stream || stream == cudaStreamLegacy) return &streams[0];
    if (stream == cudaStreamPerThread) {
        if (!host_thread.own_stream) cudaStreamCreate(&host_thread.own_stream);
        return host_thread.own_stream;
    }
    for (CUstream_st& each : streams)
        if (&each == stream && !each.destroyed) return stream;
    return nullptr;
}

void require_the_host() {
    if (progress.thread) stop("launch", "a kernel cannot make the runtime's calls. They are the host's");
    if (host_thread.in_host_function)
        stop("launch", "a function that a stream calls on the host cannot make the runtime's calls");
}

void wait_for(Moment moment) {
    require_the_host();
    while (moment.stream && moment.stream->finished < moment.count) {
        CUstream_st::Work work = std::move(moment.stream->queue.front());
        moment.stream->queue.pop_front();
        ++moment.stream->finished;
        for (Moment earlier : work.after) wait_for(earlier);
        if (watching) open_device_memory(true);
        progress.inputs_awaited = work.call < calls;
        running_work = {work.origin, moment.stream->number, std::move(work.clock), running_work.round};
        work.run();
        if (watching) open_device_memory(false);
        // The destructor of a kernel's argument runs here. It must not add work that nothing would wait for.
        host_thread.in_host_function = true, work.run = nullptr, host_thread.in_host_function = false;
    }
    call_on_host = std::max(call_on_host, moment.call);
}

void merge_clocks(StreamClock& clock, const StreamClock& earlier) {
    for (size_t i = 0; i < earlier.size(); ++i) clock[i] = std::max(clock[i], earlier[i]);
}

// Counts a new piece of work, and notes whether it may run beside another. Work has finished only if the host has
// waited for it, so both of two such pieces are in their queues before either runs.
void advance_clock(CUstream_st& stream, bool touches_memory) {
    stream.clock[stream.number] = stream.end().count + 1;
    if (touches_memory) stream.last_access = stream.clock[stream.number];
    bool idle = true, unordered = false;
    for (CUstream_st& other : streams) {
        size_t& seen = stream.clock[other.number];
        seen = std::max(seen, other.finished);
        idle &= other.queue.empty();
        unordered |= touches_memory && other.last_access > seen;
    }
    if (idle) streams_overlap = false, ++running_work.round;
    streams_overlap |= unordered && stream_checker && settings.checked && !settings.sample;
}

cudaError_t enqueue_after(const CUevent_st& event, cudaStream_t handle, Origin origin, std::function<void()> work) {
    require_the_host();
    cudaStream_t stream = known(handle), first = &streams[0];
    if (!stream) return fail(cudaErrorInvalidResourceHandle);
    if (static int queued; settings.sample && ++queued > MOST_SAMPLED_WORK) stop("note:enough", "");
    std::vector<Moment> after{event.moment};
    stream->clock.resize(streams.size());
    merge_clocks(stream->clock, event.clock);
    // The default stream and the blocking ones wait for each other.
    for (CUstream_st& other : streams)
        if (&other != stream && other.queue.size() &&
            (stream == first ? other.blocking() : stream->blocking() && &other == first))
            after.push_back(other.end()), merge_clocks(stream->clock, other.clock);
    advance_clock(*stream, origin.name);
    stream->call = std::max(stream->call, call_on_host);
    for (Moment earlier : after) stream->call = std::max(stream->call, earlier.call);
    stream->queue.push_back({after, std::move(work), stream->call, origin, stream->clock});
    return ++works_enqueued, cudaSuccess;
}

// Whether all that still stands before it is other events and waits, which take no time.
bool is_due(const CUevent_st& event) {
    for (size_t i = 0; i < event.clock.size(); ++i)
        for (size_t next = streams[i].finished; next < event.clock[i]; ++next)
            if (streams[i].queue[next - streams[i].finished].origin.name) return false;
    return true;
}

}  // namespace

cudaError_t opbook::enqueue(cudaStream_t stream, Origin origin, std::function<void()> work) {
    return enqueue_after({}, stream, origin, std::move(work));
}

StreamOptions opbook::options_of(cudaStream_t stream) {
    return known(stream) ? known(stream)->options : StreamOptions{0, 0, -1};
}

// Stands for the caller's earlier work, which makes the inputs.
OPBOOK_ENTRY(opbook_await_inputs) {
    known(cudaStream_t(words[0].pointer))->call = ++calls;
    return enqueue(cudaStream_t(words[0].pointer), [] {});
}

// Waits as a caller does, for one stream. It returns whether anything is stored after that.
OPBOOK_ENTRY(opbook_stores_later) {
    cudaStreamSynchronize(cudaStream_t(words[0].pointer));
    const size_t before = stores_noted;
    return cudaDeviceSynchronize(), stores_noted != before;
}

cudaError_t cudaDeviceSynchronize() {
    for (CUstream_st& stream : streams) wait_for(stream.end());
    return cudaSuccess;
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return cudaStreamCreateWithFlags(stream, cudaStreamDefault); }

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
    return cudaStreamCreateWithPriority(stream, flags, 0);
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority) {
    if (!stream || flags > cudaStreamNonBlocking) return fail(cudaErrorInvalidValue);
    CUstream_st& created = streams.emplace_back();
    created.number = streams.size() - 1;
    created.options = {flags, std::clamp(priority, GREATEST_PRIORITY, 0), host_thread.device};
    return *stream = &created, cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    if (!stream || known(stream) != stream) return fail(cudaErrorInvalidResourceHandle);
    return stream->destroyed = true, cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    if (cudaError_t error = enqueue(stream, [] {})) return error;
    return wait_for(known(stream)->end()), cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
    if (!known(stream)) return fail(cudaErrorInvalidResourceHandle);
    if (known(stream)->queue.empty()) return cudaSuccess;
    return ++times_asked % PATIENCE ? cudaErrorNotReady : cudaStreamSynchronize(stream);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
    return live_events.count(event) ? enqueue_after(*event, stream, {}, [] {}) : fail(cudaErrorInvalidResourceHandle);
}

// The host may wait for the function by its own means, such as a flag. So this work, unlike any other, runs at once.
cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
    if (!function) return fail(cudaErrorInvalidValue);
    cudaError_t error = enqueue(stream, [=] {
        if (watching) open_device_memory(false);
        host_thread.in_host_function = true;
        function(data);
        host_thread.in_host_function = false;
    });
    return error || watching ? error : cudaStreamSynchronize(stream);
}

cudaError_t cudaEventCreate(cudaEvent_t* event, unsigned flags) {
    const bool timed = !(flags & cudaEventDisableTiming);
    if (!event || flags > 7 || (timed && flags & cudaEventInterprocess)) return fail(cudaErrorInvalidValue);
    live_events.insert(*event = new CUevent_st{{}, {}, 0, timed});
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    if (!live_events.count(event) || enqueue(stream, [] {})) return fail(cudaErrorInvalidResourceHandle);
    return *event = {known(stream)->end(), known(stream)->clock, works_enqueued, event->timed}, cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return live_events.count(event) ? (wait_for(event->moment), cudaSuccess) : fail(cudaErrorInvalidResourceHandle);
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
    if (!live_events.count(event)) return fail(cudaErrorInvalidResourceHandle);
    return is_due(*event) || ++times_asked % PATIENCE == 0 ? cudaEventSynchronize(event) : cudaErrorNotReady;
}

// The simulator has no time to tell. Programs divide by this, so each piece of work counts for a little.
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
    for (cudaEvent_t event : {start, end})
        if (!live_events.count(event) || !event->timed || !event->time) return fail(cudaErrorInvalidResourceHandle);
    if (!is_due(*start) || !is_due(*end)) return cudaErrorNotReady;
    return give(milliseconds, MILLISECONDS_PER_WORK * ptrdiff_t(end->time - start->time));
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    if (!live_events.erase(event)) return fail(cudaErrorInvalidResourceHandle);
    return delete event, cudaSuccess;
}
