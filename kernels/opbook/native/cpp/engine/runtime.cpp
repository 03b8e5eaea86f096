// The runtime's calls for errors, devices, allocation and copies.
#include "streams.h"

using namespace opbook;

namespace {

constexpr int DEVICES = 2;
constexpr size_t DEVICE_BYTES = size_t(8) << 30;
constexpr size_t MOST_SAMPLED_COPY = 4 << 20;

struct Spelling {
    cudaError_t error;
    const char *name, *text;
};

#define SPELL(error, text) \
    { error, #error, text }
constexpr Spelling SPELLINGS[] = {
    SPELL(cudaSuccess, "no error"),
    SPELL(cudaErrorInvalidValue, "invalid argument"),
    SPELL(cudaErrorMemoryAllocation, "out of memory"),
    SPELL(cudaErrorInvalidConfiguration, "invalid configuration argument"),
    SPELL(cudaErrorInvalidDevice, "invalid device ordinal"),
    SPELL(cudaErrorInvalidResourceHandle, "invalid resource handle"),
    SPELL(cudaErrorNotReady, "device not ready"),
};

Spelling spelling(cudaError_t error) {
    for (Spelling each : SPELLINGS)
        if (each.error == error) return each;
    return SPELL(cudaErrorUnknown, "unknown error");
}

cudaError_t last_error;
int selected;
size_t bytes_in_use;

// Null for the host's ordinary memory.
Region* allocation_at(const void* pointer) {
    Region* region = region_at(pointer);
    return region && region->kind <= Region::managed ? region : nullptr;
}

cudaError_t allocate_as(Region::Kind kind, void** pointer, size_t bytes) {
    if (!pointer) return fail(cudaErrorInvalidValue);
    if (!bytes) return *pointer = nullptr, cudaSuccess;
    Region* region = settings.sample || bytes <= DEVICE_BYTES - bytes_in_use ? allocate(kind, bytes) : nullptr;
    if (!region) return fail(cudaErrorMemoryAllocation);
    bytes_in_use += bytes;
    region->device = selected;
    region->filled = kind != Region::global || settings.sample;
    return *pointer = region->base, cudaSuccess;
}

cudaError_t free_on(cudaStream_t stream, void* pointer, bool pinned) {
    if (!pointer) return cudaSuccess;
    Region* region = allocation_at(pointer);
    const char* wrong = !region || region->base != pointer           ? "is not the start of an allocation"
                        : region->freed                              ? "has been freed already"
                        : region->input || region->output            ? "belongs to the caller"
                        : pinned == (region->kind == Region::pinned) ? nullptr
                        : pinned ? "is device memory, but this call frees the host's"
                                 : "is page-locked host memory, but this call frees the device's";
    if (wrong) return report("invalid-free", format("the pointer to be freed %s", wrong)), fail(cudaErrorInvalidValue);
    return enqueue(stream, [region] {
        if (!region->freed) bytes_in_use -= region->bytes, release(region);
    });
}

bool may_touch(Access::Kind kind, const void* pointer, size_t bytes) {
    const char* verb = kind == Access::read ? "reads" : "writes";
    Region* region = allocation_at(pointer);
    if (!region && watching) on_host(pointer, bytes, kind);
    if (size_t room = region ? bytes : host_room(pointer); room < bytes) {
        report("out-of-bounds",
               format("@past-host-array this call %s %zu bytes of an array on the host, which has only %zu", verb,
                      bytes, room));
        return false;
    }
    if (!region || region->holds(pointer, bytes)) return true;
    const void* stray = region->holds(pointer, 1) ? region->base + region->bytes : pointer;
    report("out-of-bounds", format("a call that %s %zu bytes reaches ", verb, bytes) + region->why_not(stray));
    return false;
}

bool may_write(void* pointer, size_t bytes) {
    Region* region = allocation_at(pointer);
    if (region && region->input)
        report("input-modified", format("%s is an input, but this call writes it", region->name.c_str()));
    return may_touch(Access::write, pointer, bytes);
}

bool is_on(bool device, const char* side, const void* pointer) {
    Region* region = allocation_at(pointer);
    if (region && region->kind != Region::global) return true;  // both can reach it
    if (device == bool(region)) return true;
    report("device-memory", format("this call takes its %s to be on the %s, but it is on the %s", side,
                                   device ? "device" : "host", device ? "host" : "device"));
    return false;
}

// Code that is not instrumented, such as the C library's, has run into global memory while that was not mapped.
void explain_bad_address(const void* at) {
    if (Region* region = region_at(at); region && region->kind == Region::global && watching && !progress.thread)
        stop("device-memory",
             format("the host reaches %s, which is on the device. Only a kernel or a copy can reach it",
                    region->spell(at).c_str()));
}

void wrote(const void* pointer, size_t bytes) {
    if (Region* region = allocation_at(pointer)) region->mark_written(pointer, bytes);
}

}  // namespace

cudaError_t opbook::fail(cudaError_t error) { return last_error = error; }
cudaError_t cudaPeekAtLastError() { return last_error; }
const char* cudaGetErrorString(cudaError_t error) { return spelling(error).text; }
const char* cudaGetErrorName(cudaError_t error) { return spelling(error).name; }

cudaError_t cudaGetLastError() {
    cudaError_t error = last_error;
    return last_error = cudaSuccess, error;
}

cudaError_t cudaGetDeviceCount(int* count) { return *count = DEVICES, cudaSuccess; }
cudaError_t cudaGetDevice(int* device) { return *device = selected, cudaSuccess; }

cudaError_t cudaSetDevice(int device) {
    if (device < 0 || device >= DEVICES) return fail(cudaErrorInvalidDevice);
    return selected = device, cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
    if (device < 0 || device >= DEVICES) return fail(cudaErrorInvalidDevice);
    int threads = settings.threads_per_block;
    *properties = {"opbook's simulated device",
                   DEVICE_BYTES,
                   settings.shared_bytes,
                   settings.shared_bytes_on_request,
                   warpSize,
                   threads,
                   {threads, threads, 64},
                   {INT_MAX, 65535, 65535},
                   8,
                   0,
                   4,
                   2048};
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
    cudaDeviceProp all;
    if (cudaError_t error = cudaGetDeviceProperties(&all, device)) return error;
    switch (attribute) {
        case cudaDevAttrMaxThreadsPerBlock: *value = all.maxThreadsPerBlock; break;
        case cudaDevAttrMaxGridDimX: *value = all.maxGridSize[0]; break;
        case cudaDevAttrMaxGridDimY: *value = all.maxGridSize[1]; break;
        case cudaDevAttrMaxGridDimZ: *value = all.maxGridSize[2]; break;
        case cudaDevAttrMaxSharedMemoryPerBlock: *value = int(all.sharedMemPerBlock); break;
        case cudaDevAttrWarpSize: *value = all.warpSize; break;
        case cudaDevAttrMultiProcessorCount: *value = all.multiProcessorCount; break;
        case cudaDevAttrMaxThreadsPerMultiProcessor: *value = all.maxThreadsPerMultiProcessor; break;
        case cudaDevAttrMaxSharedMemoryPerBlockOptin: *value = int(all.sharedMemPerBlockOptin); break;
        case cudaDevAttrComputeCapabilityMajor: *value = all.major; break;
        case cudaDevAttrComputeCapabilityMinor: *value = all.minor; break;
        default: return fail(cudaErrorInvalidValue);
    }
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* unused, size_t* total) {
    return *unused = (*total = DEVICE_BYTES) - bytes_in_use, cudaSuccess;
}
cudaError_t cudaMalloc(void** pointer, size_t bytes) { return allocate_as(Region::global, pointer, bytes); }
cudaError_t cudaMallocHost(void** pointer, size_t bytes, unsigned) {
    return allocate_as(Region::pinned, pointer, bytes);
}
cudaError_t cudaMallocManaged(void** pointer, size_t bytes, unsigned) {
    return allocate_as(Region::managed, pointer, bytes);
}
cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) { return free_on(stream, pointer, false); }

cudaError_t cudaFree(void* pointer) {
    cudaDeviceSynchronize();
    cudaError_t error = free_on(0, pointer, false);
    return cudaDeviceSynchronize(), error;
}

cudaError_t cudaFreeHost(void* pointer) {
    cudaDeviceSynchronize();
    cudaError_t error = free_on(0, pointer, true);
    return cudaDeviceSynchronize(), error;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* found, const void* pointer) {
    constexpr cudaMemoryType types[] = {cudaMemoryTypeDevice, cudaMemoryTypeHost, cudaMemoryTypeManaged};
    Region* region = allocation_at(pointer);
    void* same = const_cast<void*>(pointer);
    if (!region || !region->holds(pointer, 1))
        return *found = {cudaMemoryTypeUnregistered, -2, nullptr, same}, cudaSuccess;
    return *found = {types[region->kind], region->device, same, region->kind == Region::global ? nullptr : same},
           cudaSuccess;
}

static cudaError_t copy_on(cudaStream_t stream, void* dst, const void* src, size_t bytes, cudaMemcpyKind kind,
                           bool waits) {
    if (!bytes) return cudaSuccess;
    if (!dst || !src) return fail(cudaErrorInvalidValue);
    bool sides_fit =
        kind == cudaMemcpyDefault || (is_on(kind & 1, "destination", dst) && is_on(kind & 2, "source", src));
    if (!sides_fit || !may_write(dst, bytes) || !may_touch(Access::read, src, bytes))
        return fail(cudaErrorInvalidValue);
    Region *to = allocation_at(dst), *from = allocation_at(src);
    if (from && from->input && (!to || to->kind != Region::global)) trace_download(*from);
    if (settings.sample && (bytes > MOST_SAMPLED_COPY || (to && from && from->item_bytes != sizeof(int64_t))))
        return enqueue(stream, [] {});  // it would only move zeros, and fill the host's memory
    // Ordinary host memory is read before the call returns, and is written before it returns too.
    // A check's uploads wait, and so leave no copy on the heap for host code to find.
    std::string staged = from || waits ? "" : std::string(static_cast<const char*>(src), bytes);
    cudaError_t error = enqueue(stream, [=, staged = std::move(staged)] {
        witness_copy(dst, src, bytes);
        memmove(dst, staged.empty() ? src : staged.data(), bytes);
        wrote(dst, bytes);
    });
    return error || to ? error : cudaStreamSynchronize(stream);
}

cudaError_t cudaMemcpyAsync(void* dst, const void* src, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
    return copy_on(stream, dst, src, bytes, kind, false);
}

cudaError_t cudaMemcpy(void* dst, const void* src, size_t bytes, cudaMemcpyKind kind) {
    cudaError_t error = copy_on(0, dst, src, bytes, kind, true);
    return error ? error : cudaStreamSynchronize(0);
}

cudaError_t cudaMemsetAsync(void* dst, int value, size_t bytes, cudaStream_t stream) {
    if (!bytes) return cudaSuccess;
    if (!dst || !is_on(true, "destination", dst) || !may_write(dst, bytes)) return fail(cudaErrorInvalidValue);
    if (settings.sample && bytes > MOST_SAMPLED_COPY) return cudaSuccess;
    return enqueue(stream, [=] {
        memset(dst, value, bytes), wrote(dst, bytes);
        witness_fill(dst, bytes, value ? Source::host : Source::zero), note_store();
    });
}

cudaError_t cudaMemset(void* dst, int value, size_t bytes) { return cudaMemsetAsync(dst, value, bytes, 0); }

// `call` is the text of the arguments, such as "(void**)&x, bytes".
void opbook::name_buffer(const void* buffer, const char* call, size_t item_bytes) {
    Region* region = allocation_at(buffer);
    char name[41];
    if (!region || region->input || region->output) return;
    if (!strchr(call, '&') || sscanf(strchr(call, '&'), "& %40[A-Za-z0-9_.]", name) != 1) return;
    region->name = name;
    region->item_bytes = item_bytes;
}

cudaError_t opbook::copy_symbol(const void* dst, const void* src, size_t bytes, size_t room) {
    if (bytes > room)
        return report("out-of-bounds", "the copy is larger than the variable"), fail(cudaErrorInvalidValue);
    return cudaMemcpy(const_cast<void*>(dst), src, bytes, cudaMemcpyDefault);
}

OPBOOK_ENTRY(opbook_configure) {
    warpSize = int(words[0].integer);
    settings = {int(words[1].integer), size_t(words[2].integer), size_t(words[3].integer), words[4].integer != 0};
    blockDim = gridDim = {1, 1, 1};
    dynamic_region();
    on_bad_address = explain_bad_address;
    return 0;
}

// Gives a buffer a name for findings to use, the size of its elements, its roles, and whether it holds integers.
// One that is both an input and an output is updated.
OPBOOK_ENTRY(opbook_describe) {
    Region& region = *allocation_at(words[0].pointer);
    region.name = received, region.item_bytes = words[1].integer;
    region.filled = words[2].integer, region.output = words[3].integer;
    region.input = region.filled && !region.output;
    if (settings.sample) return region.filled = true;
    start_watching();
    if (region.filled && !words[4].integer) witness_fill(region.base, region.bytes, Source::device);
    return 0;
}

// From now on, buffers are zeros that take no room until they are touched, and only a sample of each launch runs.
OPBOOK_ENTRY(opbook_sample) { return settings.sample = words[0].integer; }

OPBOOK_ENTRY(opbook_bytes_in_use) { return bytes_in_use; }

// Frees a buffer that was described, which an answer may not do.
OPBOOK_ENTRY(opbook_forget) {
    Region& region = *allocation_at(words[0].pointer);
    trace_evidence(region);
    region.input = region.output = false;
    return cudaFree(region.base);
}
