// TPipe, its queues and buffers, and flags.
#pragma once

#include "opbook_tensors.h"

enum pipe_t { PIPE_S, PIPE_V, PIPE_MTE2, PIPE_MTE3, PIPE_ALL };
enum event_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };

namespace AscendC {

enum class TPosition { GM, VECIN, VECOUT, VECCALC, LCM = VECCALC };
using QuePosition = TPosition;
using TEventID = int8_t;

// Each is its first pipe times four, plus its second.
enum class HardEvent {
    S_V = 1,
    S_MTE2,
    S_MTE3,
    V_S,
    V_V,
    V_MTE2,
    V_MTE3,
    MTE2_S,
    MTE2_V,
    MTE2_MTE3 = 11,
    MTE3_S,
    MTE3_V,
    MTE3_MTE2,
};
#define OPBOOK_PIPES_OF(event) _sim::Pipe(int(event) / 4), _sim::Pipe(int(event) % 4)

template <HardEvent event> OPBOOK_INLINE void SetFlag(int32_t id) { _sim::set_flag(OPBOOK_PIPES_OF(event), id); }
template <HardEvent event> OPBOOK_INLINE void WaitFlag(int32_t id) { _sim::wait_flag(OPBOOK_PIPES_OF(event), id); }
template <pipe_t pipe> OPBOOK_INLINE void PipeBarrier() { _sim::pipe_barrier(_sim::Pipe(pipe)); }

template <pipe_t from, pipe_t to> struct TQueSync {
    OPBOOK_INLINE void SetFlag(TEventID id) { _sim::set_flag(_sim::Pipe(from), _sim::Pipe(to), id); }
    OPBOOK_INLINE void WaitFlag(TEventID id) { _sim::wait_flag(_sim::Pipe(from), _sim::Pipe(to), id); }
};

// The pipe that fills a buffer which goes from `src` to `dst`, and the one that empties it.
constexpr _sim::Pipe _filler(TPosition src, TPosition dst) {
    return src == TPosition::VECCALC ? _sim::Pipe::all : src == TPosition::VECOUT ? _sim::Pipe::vector : _sim::Pipe::in;
}
constexpr _sim::Pipe _emptier(TPosition src, TPosition dst) {
    return dst == TPosition::VECCALC ? _sim::Pipe::all : dst == TPosition::VECIN ? _sim::Pipe::vector : _sim::Pipe::out;
}

template <TPosition src, TPosition dst, int32_t depth, auto mask = 0> struct TQueBind {
    int _owner = 0;
    static constexpr _sim::Plan _plan() { return {true, _filler(src, dst), _emptier(src, dst), depth}; }

    template <typename T> OPBOOK_INLINE LocalTensor<T> AllocTensor() {
        static_assert(depth != 0, "a queue of depth 0 works in place, with AllocTensor(tensor)");
        return {_sim::alloc_tensor(_owner)};
    }
    template <typename T> OPBOOK_INLINE void AllocTensor(LocalTensor<T>& tensor) {
        tensor = LocalTensor<T>{_sim::alloc_tensor(_owner)};
    }
    template <typename T> OPBOOK_INLINE void FreeTensor(const LocalTensor<T>& tensor) {
        _sim::free_tensor(_owner, tensor._at);
    }

    template <TPosition from, TPosition to, typename T> OPBOOK_INLINE bool EnQue(const LocalTensor<T>& tensor) {
        constexpr _sim::Pipe pipe = _filler(from, to);
        return _sim::enque(_owner, tensor._at, pipe), true;
    }
    template <TPosition from, TPosition to, typename T> OPBOOK_INLINE LocalTensor<T> DeQue() {
        constexpr _sim::Pipe pipe = _emptier(from, to);
        return {_sim::deque(_owner, pipe)};
    }
    template <typename T> OPBOOK_INLINE bool EnQue(const LocalTensor<T>& tensor) { return EnQue<src, dst>(tensor); }
    template <typename T> OPBOOK_INLINE LocalTensor<T> DeQue() { return DeQue<src, dst, T>(); }
    template <typename T> OPBOOK_INLINE void DeQue(LocalTensor<T>& tensor) { tensor = DeQue<T>(); }

    OPBOOK_INLINE int32_t GetTensorCountInQue() { return _sim::queued(_owner); }
    OPBOOK_INLINE bool HasTensorInQue() { return _sim::queued(_owner); }
    OPBOOK_INLINE bool VacantInQue() { return _sim::queued(_owner) < depth; }
    OPBOOK_INLINE bool HasIdleBuffer() { return _sim::idle(_owner); }
    OPBOOK_INLINE void FreeAllEvent() {}
};

template <TPosition position, int32_t depth, auto mask = 0> struct TQue
    : TQueBind<position == TPosition::VECIN ? TPosition::GM : position,
               position == TPosition::VECOUT ? TPosition::GM : position, depth, mask> {};

template <TPosition position = TPosition::VECCALC> struct TBuf {
    int _owner = 0;
    template <typename T> OPBOOK_INLINE LocalTensor<T> Get() { return {_sim::get_scratch(_owner, 0, 0)}; }
    template <typename T> OPBOOK_INLINE LocalTensor<T> Get(uint32_t count) { return GetWithOffset<T>(count, 0); }
    template <typename T> OPBOOK_INLINE LocalTensor<T> GetWithOffset(uint32_t count, uint32_t offset) {
        return {_sim::get_scratch(_owner, offset, count * sizeof(T)), count};
    }
};

struct TPipe {
    OPBOOK_INLINE TPipe() { _sim::open_pipe(this); }
    OPBOOK_INLINE ~TPipe() { Destroy(); }
    TPipe(const TPipe&) = delete;
    OPBOOK_INLINE void Destroy() {
        if (_sim::current_pipe() == this) _sim::close_pipe();
    }
    OPBOOK_INLINE void Reset() { Destroy(), _sim::open_pipe(this); }

    template <typename Queue> OPBOOK_INLINE auto InitBuffer(Queue& queue, uint8_t count, uint32_t bytes)
        -> decltype(Queue::_plan().queued) {
        constexpr _sim::Plan plan = Queue::_plan();
        return queue._owner = _sim::init_buffer(queue._owner, plan, count, bytes);
    }
    template <TPosition position> OPBOOK_INLINE bool InitBuffer(TBuf<position>& buffer, uint32_t bytes) {
        return buffer._owner = _sim::init_buffer(buffer._owner, {}, 1, bytes);
    }

    OPBOOK_INLINE TEventID FetchEventID(HardEvent event) { return _sim::event_id(OPBOOK_PIPES_OF(event), false); }
    template <HardEvent event> OPBOOK_INLINE TEventID FetchEventID() { return FetchEventID(event); }
    template <HardEvent event> OPBOOK_INLINE TEventID AllocEventID() {
        return _sim::event_id(OPBOOK_PIPES_OF(event), true);
    }
    template <HardEvent event> OPBOOK_INLINE void ReleaseEventID(TEventID id) {
        _sim::release_event(OPBOOK_PIPES_OF(event), id);
    }
};

}  // namespace AscendC

OPBOOK_INLINE AscendC::TPipe* GetTPipePtr() { return static_cast<AscendC::TPipe*>(opbook::ascend::current_pipe()); }
OPBOOK_INLINE void pipe_barrier(pipe_t pipe) { opbook::ascend::pipe_barrier(opbook::ascend::Pipe(pipe)); }
OPBOOK_INLINE void set_flag(pipe_t from, pipe_t to, event_t id) {
    opbook::ascend::set_flag(opbook::ascend::Pipe(from), opbook::ascend::Pipe(to), id);
}
OPBOOK_INLINE void wait_flag(pipe_t from, pipe_t to, event_t id) {
    opbook::ascend::wait_flag(opbook::ascend::Pipe(from), opbook::ascend::Pipe(to), id);
}

namespace AscendC {
using ::GetTPipePtr;
}
