// Where a checked cell's volatile loads and stores go, if its compiler tells them from the others.
#include "block.h"

namespace opbook {
namespace {

// A volatile store is a flag's only if it comes straight after a fence. Otherwise it races as any store does.
Access::Manner manner_of_volatile(const void* address, Access::Kind kind) {
    const Thread* me = progress.thread;
    if (!me || uintptr_t(address) - me->stack < STACK_BYTES) return Access::plain;
    if (kind == Access::read) {
        count_poll(address);
    } else {
        ++progress.flags_changed;
        if (!me->fenced_at || me->last_store) return Access::plain;
        // It may be adding to what it has read. The others then come between, and updates are lost as on a card.
        if (address == me->polled) yield_to_others();
    }
    pass_through_flag(address, kind == Access::write);
    return Access::relaxed;
}

void check_volatile(const void* at, size_t count, Access::Kind kind, const void* place) {
    progress.manner = manner_of_volatile(at, kind);
    check_access(at, count, kind, place);
    progress.manner = Access::plain;
}

}  // namespace
}  // namespace opbook

#define VOLATILE_HOOK(name, size, kind)                                                      \
    OPBOOK_EXPORT void name(void* at) {                                                      \
        opbook::check_volatile(at, size, opbook::Access::kind, __builtin_return_address(0)); \
    }
#define VOLATILE_HOOKS(size)                                        \
    VOLATILE_HOOK(__tsan_volatile_read##size, size, read)           \
    VOLATILE_HOOK(__tsan_volatile_write##size, size, write)         \
    VOLATILE_HOOK(__tsan_unaligned_volatile_read##size, size, read) \
    VOLATILE_HOOK(__tsan_unaligned_volatile_write##size, size, write)
VOLATILE_HOOKS(1)
VOLATILE_HOOKS(2)
VOLATILE_HOOKS(4)
VOLATILE_HOOKS(8)
VOLATILE_HOOKS(16)
