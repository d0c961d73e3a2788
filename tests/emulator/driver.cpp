// A stand-in libcuda for tests: the driver calls that distkern makes, with the kernels of kernels/distkern.cu
// compiled for the CPU. It shows that the source and the host code are right, and nothing about the PTX.
//
// Work on a stream is put off until the host waits for it, so a missing wait gives a wrong result every time.

#include <deque>
#include <dlfcn.h>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <sys/mman.h>
#include <unistd.h>
#include <utility>
#include <vector>

#include "device.hpp"
#include "machine.h"

#include "../../kernels/distkern.cu"

static_assert(THREADS == fibers::THREADS);

// The oldest machine that the library accepts. One multiprocessor makes small inputs span several blocks.
Machine emulated_machine = [] {
    Machine oldest = {};
    oldest.driver_version = 12000, oldest.devices = 1, oldest.capability_major = 8, oldest.multiprocessors = 1;
    oldest.memory = size_t{1} << 30, oldest.launches_until_fault = -1;
    return oldest;
}();

namespace {

enum Status {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    NOT_INITIALIZED = 3,
    NO_DEVICE = 100,
    INVALID_CONTEXT = 201,
    NOT_FOUND = 500,
    LAUNCH_FAILED = 719,
};

Machine &machine = emulated_machine;
std::mutex lock;
pid_t owner = 0;
char primary_context;
thread_local std::vector<void *> context_stack;

// Runs a call that needs the primary context to be current.
template <class Work> Status in_context(Work work) {
    if (owner != getpid()) return NOT_INITIALIZED;
    if (context_stack.empty() || context_stack.back() != &primary_context) return INVALID_CONTEXT;
    const std::lock_guard<std::mutex> guard(lock);
    return machine.calls++, work();
}

Status count_context_call() {
    if (owner != getpid()) return NOT_INITIALIZED;
    const std::lock_guard<std::mutex> guard(lock);
    return machine.calls++, machine.context_calls++, SUCCESS;
}

template <class Handle> Status open_handle(Handle **handle, Handle value = {}) {
    return in_context([&] { return *handle = new Handle(value), machine.handles++, SUCCESS; });
}

template <class Handle> Status close_handle(Handle *handle) {
    return in_context([&] { return delete handle, machine.handles--, SUCCESS; });
}

// Each allocation ends at a page that faults when touched.
class Heap {
    struct Allocation {
        size_t bytes, mapped;
        void *mapping;
    };
    std::map<const char *, Allocation> allocations;

  public:
    Status allocate(char **address, size_t bytes) {
        const size_t page = getpagesize(), aligned = (bytes + 15) / 16 * 16, usable = (bytes + page - 1) / page * page;
        void *mapping = mmap(nullptr, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (mapping == MAP_FAILED) return OUT_OF_MEMORY;
        char *const end = static_cast<char *>(mapping) + usable;
        mprotect(end, page, PROT_NONE);
        // These bits are NaN, so reading what nothing wrote spoils the result.
        if (!machine.only_counts) std::memset(mapping, 0xff, usable);
        allocations[*address = end - aligned] = {bytes, usable + page, mapping};
        return machine.allocations++, SUCCESS;
    }

    // The size that it had.
    size_t free(char *address) {
        const Allocation allocation = allocations.at(address);
        munmap(allocation.mapping, allocation.mapped);
        return allocations.erase(address), allocation.bytes;
    }

    // Whether the range lies within one allocation.
    bool holds(const char *first, size_t bytes) const {
        auto after = allocations.upper_bound(first);
        if (after == allocations.begin()) return false;
        const auto &[start, allocation] = *--after;
        return first + bytes <= start + allocation.bytes;
    }
} device_heap, pinned_heap;

struct Stream {
    std::deque<std::function<Status()>> pending;
    size_t finished = 0;
    Status failure = SUCCESS;

    size_t added() const { return finished + pending.size(); }

    Status add(std::function<Status()> work) { return pending.push_back(std::move(work)), SUCCESS; }

    void run_until(size_t count) {
        for (; finished < count; finished++) {
            if (failure == SUCCESS) failure = pending.front()();
            pending.pop_front();
        }
    }
};
using StreamHandle = std::shared_ptr<Stream>;

// A point in a stream.
struct Event {
    StreamHandle stream;
    size_t count;
};

struct Function {
    void (*kernel)(const void *);
    bool sums_pairs, uses_tensor_cores;
};

// CUDA_KERNEL_NODE_PARAMS
struct NodeParameters {
    const Function *function;
    Index grid, block;
    unsigned shared_bytes;
    void **parameters;
};

struct Launch {
    const Function *function;
    Index grid;
    const void *call;

    explicit Launch(const NodeParameters &node)
        : function(node.function), grid(node.grid), call(*static_cast<void **>(node.parameters[0])) {}

    Status operator()() const {
        if (machine.launches_until_fault == 0) return LAUNCH_FAILED;
        machine.launches_until_fault--, machine.launches++;
        if (function->sums_pairs) {
            const Pairs &pairs = static_cast<const Call<Gram> *>(call)->arguments.pairs;
            const double count = 1.0 * pairs.rows.panels * pairs.columns.panels * PANEL * PANEL;
            machine.pairs += count, machine.tensor_pairs += function->uses_tensor_cores ? count : 0;
        }
        if (machine.only_counts) return SUCCESS;
        fibers::body = [this] { function->kernel(call); };
        for (blockIdx.z = 0; blockIdx.z < grid.z; blockIdx.z++) {
            for (blockIdx.y = 0; blockIdx.y < grid.y; blockIdx.y++) {
                for (blockIdx.x = 0; blockIdx.x < grid.x; blockIdx.x++) fibers::run_block();
            }
        }
        return SUCCESS;
    }
};

// Only chains, in which a node's handle is the number of nodes up to it.
using Graph = std::vector<Launch>;

bool is_valid(const NodeParameters &node) {
    const auto [x, y, z] = node.grid;
    return x && y && z && y < 65536 && z < 65536 && node.block.x == THREADS && node.block.y == 1 && node.block.z == 1;
}

void *own_symbol(const char *name) {
    Dl_info self;
    dladdr(&primary_context, &self);
    return dlsym(dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD), name);
}

// They are finite as f32 too.
void make_up_numbers(char *to, size_t bytes) {
    static uint64_t state = 1;
    for (size_t done = 0; done + sizeof(double) <= bytes; done += sizeof(double)) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        const double number = (state >> 44) * 0x1p-20;
        std::memcpy(to + done, &number, sizeof number);
    }
}

} // namespace

extern "C" {

Status cuDriverGetVersion(int *version) { return *version = machine.driver_version, SUCCESS; }

Status cuGetErrorString(int status, const char **text) {
    return *text = status == LAUNCH_FAILED ? "unspecified launch failure" : "emulated error", SUCCESS;
}

Status cuInit(unsigned) {
    const std::lock_guard<std::mutex> guard(lock);
    if (owner == 0) owner = getpid();
    return owner != getpid() ? NOT_INITIALIZED : machine.devices == 0 ? NO_DEVICE : SUCCESS;
}

Status cuDeviceGet(int *device, int ordinal) { return *device = ordinal, SUCCESS; }

Status cuDeviceGetName(char *name, int room, int) { return std::snprintf(name, room, "emulator"), SUCCESS; }

Status cuDeviceGetAttribute(int *value, int attribute, int) {
    switch (attribute) {
    case 16: return *value = machine.multiprocessors, SUCCESS;
    case 75: return *value = machine.capability_major, SUCCESS;
    case 76: return *value = 0, SUCCESS;
    default: return INVALID_VALUE;
    }
}

Status cuDevicePrimaryCtxRetain(void **context, int) {
    const std::lock_guard<std::mutex> guard(lock);
    return *context = &primary_context, machine.handles++, SUCCESS;
}

Status cuCtxPushCurrent_v2(void *context) { return context_stack.push_back(context), count_context_call(); }

Status cuCtxCreate_v2(void **context, unsigned, int) { return cuCtxPushCurrent_v2(*context = &machine); }

Status cuCtxDestroy_v2(void *) { return context_stack.pop_back(), SUCCESS; }

Status cuCtxGetCurrent(void **context) {
    return *context = context_stack.empty() ? nullptr : context_stack.back(), SUCCESS;
}

Status cuCtxPopCurrent_v2(void **context) {
    if (context_stack.empty()) return INVALID_CONTEXT;
    return *context = context_stack.back(), context_stack.pop_back(), count_context_call();
}

Status cuModuleLoadData(const char ***module, const char *ptx) { return open_handle(module, ptx); }

// A kernel must be in the library's PTX too, though it is the C++ that runs.
Status cuModuleGetFunction(Function **function, const char **ptx, const char *name) {
    static std::map<std::string, Function> functions;
    return in_context([&] {
        const auto kernel = reinterpret_cast<void (*)(const void *)>(own_symbol(name));
        if (!kernel || !std::strstr(*ptx, (".entry " + std::string(name) + "(").c_str())) return NOT_FOUND;
        const auto has = [&](const char *part) { return std::strstr(name, part) != nullptr; };
        functions[name] = {kernel, has("gram_") || has("gaussian_"), has("_split") || has("_plain")};
        return *function = &functions[name], SUCCESS;
    });
}

Status cuStreamCreate(StreamHandle **stream, unsigned) { return open_handle(stream, std::make_shared<Stream>()); }
Status cuStreamDestroy_v2(StreamHandle *stream) { return close_handle(stream); }

Status cuStreamSynchronize(StreamHandle *stream) {
    return in_context([&] {
        machine.waits++, (*stream)->run_until((*stream)->added());
        return std::exchange((*stream)->failure, SUCCESS);
    });
}

Status cuEventCreate(Event **event, unsigned) { return open_handle(event); }
Status cuEventDestroy_v2(Event *event) { return close_handle(event); }

Status cuEventRecord(Event *event, StreamHandle *stream) {
    return in_context([&] { return *event = {*stream, (*stream)->added()}, SUCCESS; });
}

Status cuStreamWaitEvent(StreamHandle *stream, const Event *event, unsigned) {
    const auto wait = [at = *event] { return at.stream->run_until(at.count), SUCCESS; };
    return in_context([&] { return (*stream)->add(wait); });
}

Status cuMemGetInfo_v2(size_t *free, size_t *total) {
    return in_context([&] { return *free = machine.memory - machine.allocated, *total = machine.memory, SUCCESS; });
}

Status cuMemAlloc_v2(char **address, size_t bytes) {
    return in_context([&] {
        if (bytes > machine.memory - machine.allocated || device_heap.allocate(address, bytes)) return OUT_OF_MEMORY;
        return machine.allocated += bytes, SUCCESS;
    });
}

Status cuMemFree_v2(char *address) {
    return in_context([&] { return machine.allocated -= device_heap.free(address), SUCCESS; });
}

Status cuMemHostAlloc(char **address, size_t bytes, unsigned) {
    return in_context([&] { return machine.handles++, pinned_heap.allocate(address, bytes); });
}

Status cuMemFreeHost(char *address) {
    return in_context([&] { return machine.handles--, pinned_heap.free(address), SUCCESS; });
}

// The driver's manual does not say when an asynchronous copy is done with pageable memory, so that is refused.
Status cuMemcpyHtoDAsync_v2(char *to, const char *from, size_t bytes, StreamHandle *stream) {
    return in_context([&] {
        if (!device_heap.holds(to, bytes) || !pinned_heap.holds(from, bytes)) return INVALID_VALUE;
        machine.uploaded += bytes;
        return (*stream)->add([=] { return std::memcpy(to, from, bytes), SUCCESS; });
    });
}

Status cuMemcpyDtoHAsync_v2(char *to, const char *from, size_t bytes, StreamHandle *stream) {
    return in_context([&] {
        if (!pinned_heap.holds(to, bytes) || !device_heap.holds(from, bytes)) return INVALID_VALUE;
        machine.downloads++, machine.downloaded += bytes;
        if (machine.only_counts) return (*stream)->add([=] { return make_up_numbers(to, bytes), SUCCESS; });
        return (*stream)->add([=] { return std::memcpy(to, from, bytes), SUCCESS; });
    });
}

Status cuLaunchKernel(const Function *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                      unsigned block_y, unsigned block_z, unsigned, StreamHandle *stream, void **parameters, void **) {
    const NodeParameters node = {function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, 0, parameters};
    return in_context([&] { return is_valid(node) ? (*stream)->add(Launch(node)) : INVALID_VALUE; });
}

Status cuGraphCreate(Graph **graph, unsigned) { return open_handle(graph); }
Status cuGraphDestroy(Graph *graph) { return close_handle(graph); }
Status cuGraphExecDestroy(Graph *graph) { return close_handle(graph); }

Status cuGraphAddKernelNode_v2(size_t *added, Graph *graph, const size_t *before, size_t count,
                               const NodeParameters *node) {
    return in_context([&] {
        const bool follows_last = graph->empty() ? count == 0 : count == 1 && *before == graph->size();
        if (!follows_last || !is_valid(*node)) return INVALID_VALUE;
        return graph->emplace_back(*node), *added = graph->size(), SUCCESS;
    });
}

Status cuGraphInstantiateWithFlags(Graph **copy, const Graph *graph, unsigned long long) {
    return in_context([&] { return *copy = new Graph(*graph), machine.handles++, machine.allocations++, SUCCESS; });
}

Status cuGraphLaunch(const Graph *graph, StreamHandle *stream) {
    return in_context([&] {
        for (const Launch &launch : *graph) (*stream)->add(launch);
        return SUCCESS;
    });
}
}
