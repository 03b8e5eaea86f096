// Follows one input through a kernel, and keeps what is read as scalars of it, or of anything made from it.
// An instruction that reads any of it passes it on to all that it writes.
#include "core.h"

namespace opbook::ascend {

bool is_following;

namespace {

constexpr size_t MOST_WORDS_KEPT = 1 << 20;

uint32_t call;  // its number, with which the regions are marked
std::vector<float> words_read[2];  // by the scalar unit, and by threads

}  // namespace

// Less than a whole word is kept as a NaN.
void note_followed_read(const void* at, int64_t bytes) {
    current().has_followed = true;
    if (!progress.forked && current().pipe != Pipe::scalar) return;
    std::vector<float>& words = words_read[progress.forked];
    for (int64_t offset = 0; offset < bytes && words.size() < MOST_WORDS_KEPT; offset += sizeof(float))
        words.push_back(offset + 4 > bytes ? NAN : load(static_cast<const char*>(at) + offset, Type::f32));
}

void follow_global(Region& region, const void* at, int64_t bytes, Access::Kind kind) {
    if (!is_following) return;
    if (kind != Access::write && region.followed == call) note_followed_read(at, bytes);
    if (kind != Access::read && current().has_followed) region.followed = call;
}

// The writer is asked only now, since an instruction may reach its result before its operands.
bool follow_block(const Core& owner, const Use& use, const void* at, int64_t bytes, bool writing) {
    bool holds_some = use.had_followed;
    for (const Core* each : owner.partners)
        if (each && use.write.number && each->serial == use.write.core)
            holds_some |= each->issued[int(use.write.pipe)][use.write.number - 1].has_followed;
    if (holds_some && !writing) note_followed_read(at, bytes);
    return holds_some && !(current().pipe == Pipe::in && bytes == BLOCK);  // only a copy is sure to replace it all
}

OPBOOK_ENTRY(opbook_ascend_follow) {
    if (Region* input = region_at(words[0].pointer); ++call, input) input->followed = call;
    words_read[0].clear(), words_read[1].clear();
    return is_following = true, 0;
}

OPBOOK_ENTRY(opbook_ascend_followed_words) {
    const std::vector<float>& read = words_read[words[0].integer];
    return reply.assign(reinterpret_cast<const char*>(read.data()), read.size() * sizeof(float)), 0;
}

}  // namespace opbook::ascend
