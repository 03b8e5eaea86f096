// The host's runtime and launches, in terms of the engine's. To the engine, a task is a block of one thread.
#include <algorithm>
#include <memory>

#include "engine/simulator.h"
#include "opbook_mlu.h"

namespace opbook::bang {
namespace {

constexpr unsigned MOST_TASKS_ON_AN_AXIS = 65535;

int clusters, cores_a_cluster;
cnrtFunctionType_t running_as;

struct AsATask : Body {
    std::unique_ptr<Body> kernel;
    size_t kernel_bytes;
    cnrtFunctionType_t type;

    AsATask(Body* kernel, size_t bytes, cnrtFunctionType_t type) : kernel(kernel), kernel_bytes(bytes), type(type) {}
    void run() const override {
        progress.arguments = uintptr_t(kernel.get()), progress.arguments_bytes = kernel_bytes;
        running_as = type;
        kernel->run();
    }
};

cnrtRet_t translated(cudaError_t error) {
    cudaGetLastError();
    return !error ? cnrtSuccess : error == cudaErrorMemoryAllocation ? cnrtErrorNoMem : cnrtErrorArgsInvalid;
}

unsigned along(uint3 index, int axis) {
    if (!progress.thread) stop("launch", "the host has no taskId or taskDim. Is a kernel called without <<<...>>>?");
    return axis == 0 ? index.x : axis == 1 ? index.y : index.z;
}

}  // namespace

void submit(const Launch& launch, Body* body, size_t body_bytes) {
    auto task = std::make_unique<AsATask>(body, body_bytes, launch.type);
    auto [x, y, z] = launch.dim;
    if (!x || !y || !z || std::max({x, y, z}) > MOST_TASKS_ON_AN_AXIS)
        return report("launch", format("@task-count %s is launched with dim {%u, %u, %u}, but each must be 1 to %u",
                                       launch.name, x, y, z, MOST_TASKS_ON_AN_AXIS));
    if (!launch.type || x % launch.type)
        return report("launch",
                      format("@union %s takes %d cores at a time, so dim.x cannot be %u", launch.name, launch.type, x));
    opbook::submit({launch.name, dim3(x, y, z), dim3(1), 0, cudaStream_t(launch.queue)}, task.release(), 0);
}

int task_count(int axis) { return axis < 3 ? along(gridDim, axis) : task_count(0) * task_count(1) * task_count(2); }
int task_index(int axis) {
    return axis < 3 ? along(blockIdx, axis) : (task_index(2) * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}
int cores_together() { return std::min<int>(running_as, cores_a_cluster); }
int clusters_together() { return running_as / cores_together(); }

OPBOOK_ENTRY(opbook_bang_configure) {
    clusters = int(words[0].integer), cores_a_cluster = int(words[1].integer);
    settings.core = "task", settings.shared = "NRAM";
    return 0;
}

}  // namespace opbook::bang

namespace mlu = opbook::bang;

cnrtRet_t cnrtSetDevice(int device) { return device ? cnrtErrorArgsInvalid : cnrtSuccess; }
cnrtRet_t cnrtGetDevice(int* device) { return *device = 0, cnrtSuccess; }
cnrtRet_t cnrtDeviceGetAttribute(int* value, cnrtDeviceAttr_t attribute, int) {
    return *value = attribute == cnrtAttrClusterCount ? mlu::clusters : mlu::cores_a_cluster, cnrtSuccess;
}

// Not blocking, since cnrtMemcpy waits for no queue.
cnrtRet_t cnrtQueueCreate(cnrtQueue_t* queue) {
    return mlu::translated(cudaStreamCreateWithFlags(reinterpret_cast<cudaStream_t*>(queue), cudaStreamNonBlocking));
}
cnrtRet_t cnrtQueueSync(cnrtQueue_t queue) { return mlu::translated(cudaStreamSynchronize(cudaStream_t(queue))); }
cnrtRet_t cnrtQueueDestroy(cnrtQueue_t queue) { return mlu::translated(cudaStreamDestroy(cudaStream_t(queue))); }

cnrtRet_t opbook_cnrt_malloc(const char* call, void** pointer, size_t bytes) {
    cudaError_t error = cudaMalloc(pointer, bytes);
    if (!error) opbook::name_buffer(*pointer, call, 0);
    return mlu::translated(error);
}
cnrtRet_t cnrtFree(void* pointer) { return mlu::translated(cudaFree(pointer)); }
cnrtRet_t cnrtMemset(void* dst, int value, size_t bytes) {
    cudaError_t error = cudaMemset(dst, value, bytes);
    return mlu::translated(error ? error : cudaStreamSynchronize(nullptr));
}

cnrtRet_t cnrtMemcpy(void* dst, const void* src, size_t bytes, cnrtMemTransDir_t direction) {
    constexpr cudaMemcpyKind kinds[] = {cudaMemcpyHostToDevice, cudaMemcpyDeviceToDevice, cudaMemcpyDeviceToHost};
    return mlu::translated(cudaMemcpy(dst, src, bytes, kinds[direction]));
}
