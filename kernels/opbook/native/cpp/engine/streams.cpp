// Streams, events and launches. Work runs at the latest moment allowed, so that a missing wait always shows.
#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <memory>

#include "streams.h"

using namespace opbook;

struct CUevent_st {
    cudaStream_t stream = nullptr;
    size_t count = 0;  // of the stream's work, ever
    size_t call = 0;   // the latest of a check's calls whose inputs are known to be ready by then
};

struct CUstream_st {
    struct Work {
        std::vector<CUevent_st> after;
        std::function<void()> run;
        size_t call;
    };
    bool blocking = true, destroyed = false;
    size_t finished = 0, call = 0;
    std::deque<Work> queue;

    CUevent_st end() { return {this, finished + queue.size(), call}; }
};

namespace {

std::deque<CUstream_st> streams(1);  // the first is the default stream
size_t shared_requested, calls, call_on_host;
constexpr int MOST_SAMPLED_WORK = 2000;

cudaStream_t known(cudaStream_t stream) {
    if (!stream) return &streams[0];
    for (CUstream_st& each : streams)
        if (&each == stream && !each.destroyed) return stream;
    return nullptr;
}

void require_the_host() {
    if (progress.thread) stop("launch", "a kernel cannot make the runtime's calls. They are the host's");
}

void wait_for(CUevent_st event) {
    require_the_host();
    while (event.stream && event.stream->finished < event.count) {
        CUstream_st::Work work = std::move(event.stream->queue.front());
        event.stream->queue.pop_front();
        ++event.stream->finished;
        for (CUevent_st earlier : work.after) wait_for(earlier);
        if (watching) open_device_memory(true);
        progress.inputs_awaited = work.call < calls;
        work.run();
        if (watching) open_device_memory(false);
    }
    call_on_host = std::max(call_on_host, event.call);
}

cudaError_t enqueue_after(CUevent_st event, cudaStream_t handle, std::function<void()> work) {
    require_the_host();
    cudaStream_t stream = known(handle), first = &streams[0];
    if (!stream) return fail(cudaErrorInvalidResourceHandle);
    if (static int queued; settings.sample && ++queued > MOST_SAMPLED_WORK) stop("note:enough", "");
    // The default stream and the blocking ones wait for each other.
    std::vector<CUevent_st> after{event};
    for (CUstream_st& other : streams)
        if (&other != stream && other.queue.size() &&
            (stream == first ? other.blocking : stream->blocking && &other == first))
            after.push_back(other.end());
    stream->call = std::max(stream->call, call_on_host);
    for (CUevent_st earlier : after) stream->call = std::max(stream->call, earlier.call);
    stream->queue.push_back({after, std::move(work), stream->call});
    return cudaSuccess;
}

std::string why_illegal(dim3 grid, dim3 block) {
    uint64_t threads = uint64_t(block.x) * block.y;
    if (!grid.x || !grid.y || !grid.z)
        return format("@no-blocks a grid of (%u,%u,%u) has no blocks", grid.x, grid.y, grid.z);
    if (!threads || !block.z) return format("a block of (%u,%u,%u) has no threads", block.x, block.y, block.z);
    if (threads > unsigned(settings.threads_per_block) / block.z)
        return format("a block of (%u,%u,%u) has more than %d threads", block.x, block.y, block.z,
                      settings.threads_per_block);
    if (block.z > 64) return format("blockDim.z is %u, but can be at most 64", block.z);
    if (grid.x > INT_MAX || grid.y > 65535 || grid.z > 65535)
        return format("a grid of (%u,%u,%u) is past the limits of (%d,65535,65535)", grid.x, grid.y, grid.z, INT_MAX);
    return "";
}

}  // namespace

cudaError_t opbook::enqueue(cudaStream_t stream, std::function<void()> work) { return enqueue_after({}, stream, work); }

void opbook::submit(const Launch& launch, Body* body, size_t body_bytes) {
    if (progress.thread) stop("launch", "the simulator does not support a launch from within a kernel");
    std::shared_ptr<Body> owned(body);
    size_t limit = launch.shared_bytes <= shared_requested ? settings.shared_bytes_on_request : settings.shared_bytes;
    if (std::string why = why_illegal(launch.grid, launch.block); !why.empty()) {
        report("launch", format("%s cannot be launched: %s", launch.name, why.c_str()));
        fail(cudaErrorInvalidConfiguration);
    } else if (launch.shared_bytes > limit) {
        report("capacity", format("%s asks for %zu bytes of shared memory, but a block can have %zu", launch.name,
                                  launch.shared_bytes, limit));
        fail(cudaErrorInvalidValue);
    } else if (enqueue(launch.stream, [=] { run(launch, *owned, body_bytes, limit); })) {
        report("launch", format("%s is launched on a stream that does not exist", launch.name));
    } else {
        trace_launch(launch);
    }
}

cudaError_t opbook::set_kernel_attribute(cudaFuncAttribute attribute, int value) {
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
    if (size_t(value) > settings.shared_bytes_on_request) {
        report("capacity", format("%d bytes of shared memory are requested, but a block can have at most %zu", value,
                                  settings.shared_bytes_on_request));
        return fail(cudaErrorInvalidValue);
    }
    shared_requested = std::max(shared_requested, size_t(value));
    return cudaSuccess;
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

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
    (*stream = &streams.emplace_back())->blocking = flags != cudaStreamNonBlocking;
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    if (!stream || !known(stream)) return fail(cudaErrorInvalidResourceHandle);
    return stream->destroyed = true, cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    if (cudaError_t error = enqueue(stream, [] {})) return error;
    return wait_for(known(stream)->end()), cudaSuccess;
}

// A stream that is asked often enough does its work, so that polling ends.
cudaError_t cudaStreamQuery(cudaStream_t stream) {
    static int times_asked;
    if (!known(stream)) return fail(cudaErrorInvalidResourceHandle);
    if (known(stream)->queue.empty()) return cudaSuccess;
    return ++times_asked % 1000 ? cudaErrorNotReady : cudaStreamSynchronize(stream);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
    return event ? enqueue_after(*event, stream, [] {}) : fail(cudaErrorInvalidResourceHandle);
}

cudaError_t cudaEventCreate(cudaEvent_t* event, unsigned) { return *event = new CUevent_st, cudaSuccess; }

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    if (!event || enqueue(stream, [] {})) return fail(cudaErrorInvalidResourceHandle);
    return *event = known(stream)->end(), cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return event ? (wait_for(*event), cudaSuccess) : fail(cudaErrorInvalidResourceHandle);
}

// The simulator has no time to tell.
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t, cudaEvent_t) {
    return *milliseconds = 0, cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) { return delete event, cudaSuccess; }
