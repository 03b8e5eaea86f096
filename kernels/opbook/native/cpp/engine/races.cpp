// Finds races and uninitialised reads from what orders accesses, and not from the order in which they happened to run.
#include <algorithm>

#include "simulator.h"

namespace opbook {
namespace {

enum Distance { ordered, same_warp, same_block, other_block };

// Whether the block that made an access went on to a __threadfence.
bool is_fenced(const Access& earlier) {
    const auto& starts = progress.block_starts;
    size_t block = std::upper_bound(starts.begin(), starts.end(), earlier.time) - starts.begin() - 1;
    return block < progress.block_fences.size() && earlier.time < progress.block_fences[block];
}

// What it would take to put an earlier access before what this thread does now.
inline Distance distance(const Access& earlier, const Thread& me, bool shared) {
    if (earlier.time < progress.barrier) {
        bool another_block = earlier.time < progress.block_start && earlier.time >= progress.launch_start;
        return another_block && !shared && !(progress.acquired && (earlier.kind >= Access::atomic || is_fenced(earlier)))
                   ? other_block
                   : ordered;
    }
    if (earlier.thread == me.number) return ordered;
    unsigned lane = earlier.thread - (me.number - me.lane);
    if (lane >= unsigned(warpSize)) return same_block;
    return earlier.time < progress.warp_met[me.warp] || earlier.time < me.met[lane] ? ordered : same_warp;
}

inline bool conflict(Access::Kind a, Access::Kind b) {
    return a == Access::write || b == Access::write || (a == Access::read && b == Access::atomic) ||
           (a == Access::atomic && b == Access::read);
}

void report_race(const Region& region, const void* at, Access::Kind kind, const Access& earlier, Distance apart,
                 const void* place = nullptr) {
    if (reported("race")) return;
    static const char *does[] = {"reads", "writes", "updates", "updates"},
                      *did[] = {"read", "wrote", "updated", "updated"};
    std::string other = format("thread %s", name_of(earlier.thread, blockDim).c_str());
    if (apart == other_block) {
        const auto& starts = progress.block_starts;
        std::string block =
            name_of(std::upper_bound(starts.begin(), starts.end(), earlier.time) - starts.begin() - 1, gridDim);
        other = settings.core ? format("%s %s", settings.core, block.c_str())
                              : format("%s of block %s", other.c_str(), block.c_str());
    }
    std::string cure = "@no-barrier , with no barrier in between";
    if (apart == other_block && settings.core) {
        std::string core = char(toupper(*settings.core)) + std::string(settings.core + 1);
        cure = format("@other-core . %ss run at the same time", core.c_str());
    } else if (apart == other_block) {
        cure = "@other-block . Blocks run in any order";
    }
    report("race",
           format("@race it %s %s, which %s %s on {other}%s", does[kind], region.spell(at).c_str(), other.c_str(),
                  did[earlier.kind], cure.c_str()),
           earlier.place, place);
}

// Lanes of a warp may make one store to one place, if the value is the same. A hook comes before the value is there.
struct SharedStore {
    const Region* region;
    const void* at;
    Access earlier;
    std::string bytes;
};
std::vector<SharedStore> shared_stores;

}  // namespace

// When the running thread stops, for now or for good.
void settle_stores() {
    for (const SharedStore& store : shared_stores)
        if (memcmp(store.at, store.bytes.data(), store.bytes.size()))
            report_race(*store.region, store.at, Access::write, store.earlier, same_warp, store.earlier.place);
    shared_stores.clear();
}

// Returns whether anything has written these bytes.
bool check_races(Region& region, const void* at, size_t count, Access::Kind kind, const void* place) {
    const Thread& me = *progress.thread;
    const Access access{place, progress.now, uint16_t(me.number), kind};
    const bool shared = region.kind == Region::shared;
    const Time born = shared ? progress.block_start : 1;
    size_t offset = static_cast<const char*>(at) - region.base;
    bool whole = region.histories && !((offset | count) & ((1 << region.grain) - 1));
    History* history = whole ? region.histories + (offset >> region.grain) : region.history(offset, count);
    bool written = region.filled || kind == Access::write;

    for (History* end = history + (count >> region.grain); history < end; ++history) {
        if (Distance apart = distance(history->write, me, shared)) {
            if (apart == same_warp && kind == Access::write && history->write.place == place && !reported("race"))
                shared_stores.push_back({&region, at, history->write, {static_cast<const char*>(at), count}});
            else
                report_race(region, at, kind, history->write, apart);
        }
        Distance recent = distance(history->recent, me, shared), distant = distance(history->distant, me, shared);
        if (recent && conflict(kind, history->recent.kind)) report_race(region, at, kind, history->recent, recent);
        if (distant && conflict(kind, history->distant.kind)) report_race(region, at, kind, history->distant, distant);
        written |= history->write.time >= born;
        if (kind == Access::write) {
            history->write = access;
        } else {
            if (recent && recent >= distant) history->distant = history->recent;
            history->recent = access;
        }
    }
    return written;
}

}  // namespace opbook
