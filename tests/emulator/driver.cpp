// A stand-in libcuda for tests: the driver calls that distkern makes, with the kernels of kernels/distkern.cu
// compiled for the CPU. It shows that the source and the host code are right, and nothing about the PTX.

#include <dlfcn.h>
#include <map>
#include <mutex>
#include <string>
#include <sys/mman.h>
#include <unistd.h>
#include <vector>

#include "device.hpp"
#include "machine.h"

#include "../../kernels/distkern.cu"

static_assert(THREADS == fibers::THREADS);

// The oldest machine that the library accepts. One multiprocessor makes small inputs span several blocks.
Machine emulated_machine = {12000, 1, 8, 1, size_t{1} << 30, -1, 0, 0, 0, 0};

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

// An allocation ends at a page that faults when touched.
struct Allocation {
    size_t bytes, mapped;
    void *mapping;
};

Machine &machine = emulated_machine;
std::mutex lock;
std::map<char *, Allocation> allocations;
pid_t owner = 0;
char primary_context;
thread_local std::vector<void *> context_stack;

// Runs a call that needs the primary context to be current.
template <class Call> Status in_context(Call call) {
    if (owner != getpid()) return NOT_INITIALIZED;
    if (context_stack.empty() || context_stack.back() != &primary_context) return INVALID_CONTEXT;
    const std::lock_guard<std::mutex> guard(lock);
    return call();
}

Status open_handle(void **handle, void *value) {
    return in_context([&] { return *handle = value, machine.handles++, SUCCESS; });
}

Status close_handle() {
    return in_context([] { return machine.handles--, SUCCESS; });
}

// Runs `access` if the range lies within one allocation.
template <class Access> Status in_bounds(char *first, size_t bytes, Access access) {
    return in_context([&] {
        auto after = allocations.upper_bound(first);
        if (after == allocations.begin()) return INVALID_VALUE;
        const auto &[start, allocation] = *--after;
        if (first + bytes > start + allocation.bytes) return INVALID_VALUE;
        return access(), SUCCESS;
    });
}

// Every kernel takes one struct by value, in memory or in registers as its size dictates.
template <class Arguments> std::function<void()> bind(void *kernel, void *arguments) {
    return [=] { reinterpret_cast<void (*)(Arguments)>(kernel)(*static_cast<Arguments *>(arguments)); };
}

struct Binder {
    const char *prefix;
    std::function<void()> (*bind)(void *kernel, void *arguments);
};

const Binder BINDERS[] = {
    {"gaussian_", bind<Gram>},          {"gram_", bind<Gram>},
    {"gradient_", bind<Gradient>},      {"add_chunks_", bind<AddChunks>},
    {"split_points", bind<SplitPoints>}, {"pack_rows", bind<PackRows>},
    {"sum_pieces", bind<SumPieces>},    {"unpack_pulls", bind<UnpackPulls>},
    {"gather_rows", bind<GatherRows>},  {"product", bind<Product>},
    {"normalise", bind<Normalise>},     {"adam", bind<Adam>},
    {"scatter_rows", bind<ScatterRows>}, {"sphere_adam", bind<SphereAdam>},
    {"loss_density", bind<Density>},    {"loss_gradient", bind<LossGradient>},
    {"reduce_rows", bind<ReduceRows>},  {"wide_product", bind<WideProduct>},
    {"add_to_window", bind<AddToWindow>}, {"symmetric_window", bind<SymmetricWindow>},
};

struct Function {
    void *kernel;
    const Binder *binder;
};

void *own_symbol(const char *name) {
    Dl_info self;
    dladdr(&primary_context, &self);
    return dlsym(dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD), name);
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

Status cuDevicePrimaryCtxRelease_v2(int) {
    const std::lock_guard<std::mutex> guard(lock);
    return machine.handles--, SUCCESS;
}

Status cuCtxPushCurrent_v2(void *context) { return context_stack.push_back(context), SUCCESS; }

Status cuCtxCreate_v2(void **context, unsigned, int) { return cuCtxPushCurrent_v2(*context = &machine); }

Status cuCtxDestroy_v2(void *) { return context_stack.pop_back(), SUCCESS; }

Status cuCtxGetCurrent(void **context) {
    return *context = context_stack.empty() ? nullptr : context_stack.back(), SUCCESS;
}

Status cuCtxPopCurrent_v2(void **context) {
    if (context_stack.empty()) return INVALID_CONTEXT;
    return *context = context_stack.back(), context_stack.pop_back(), SUCCESS;
}

Status cuStreamCreate(void **stream, unsigned) { return open_handle(stream, &machine); }
Status cuStreamDestroy_v2(void *) { return close_handle(); }
Status cuMemPoolCreate(void **pool, const void *) { return open_handle(pool, &machine); }
Status cuMemPoolDestroy(void *) { return close_handle(); }
Status cuMemPoolSetAttribute(void *, int, void *) { return SUCCESS; }
Status cuModuleLoadData(void **module, void *ptx) { return open_handle(module, ptx); }
Status cuModuleUnload(void *) { return close_handle(); }

Status cuStreamSynchronize(void *) {
    return in_context([] { return SUCCESS; });
}

// A kernel must be in the library's PTX too, though it is the C++ that runs.
Status cuModuleGetFunction(Function **function, const char *ptx, const char *name) {
    static std::map<std::string, Function> functions;
    return in_context([&] {
        if (!std::strstr(ptx, (".entry " + std::string(name) + "(").c_str())) return NOT_FOUND;
        for (const Binder &binder : BINDERS) {
            if (std::string(name).rfind(binder.prefix, 0) == 0 && own_symbol(name)) {
                return *function = &(functions[name] = {own_symbol(name), &binder}), SUCCESS;
            }
        }
        return NOT_FOUND;
    });
}

Status cuMemGetInfo_v2(size_t *free, size_t *total) {
    return in_context([&] { return *free = machine.memory - machine.allocated, *total = machine.memory, SUCCESS; });
}

Status cuMemAllocFromPoolAsync(char **address, size_t bytes, void *, void *) {
    return in_context([&] {
        if (bytes > machine.memory - machine.allocated) return OUT_OF_MEMORY;
        const size_t page = getpagesize(), aligned = (bytes + 15) / 16 * 16, usable = (bytes + page - 1) / page * page;
        void *mapping = mmap(nullptr, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (mapping == MAP_FAILED) return OUT_OF_MEMORY;
        char *const end = static_cast<char *>(mapping) + usable;
        mprotect(end, page, PROT_NONE);
        // These bits are NaN, so reading what nothing wrote spoils the result.
        std::memset(mapping, 0xff, usable);
        allocations[*address = end - aligned] = {bytes, usable + page, mapping};
        return machine.allocated += bytes, SUCCESS;
    });
}

Status cuMemFreeAsync(char *address, void *) {
    return in_context([&] {
        const auto found = allocations.find(address);
        if (found == allocations.end()) return INVALID_VALUE;
        munmap(found->second.mapping, found->second.mapped);
        machine.allocated -= found->second.bytes;
        return allocations.erase(found), SUCCESS;
    });
}

Status cuMemsetD8Async(char *to, unsigned char value, size_t bytes, void *) {
    return in_bounds(to, bytes, [&] { std::memset(to, value, bytes); });
}

Status cuMemcpyHtoDAsync_v2(char *to, const void *from, size_t bytes, void *) {
    return in_bounds(to, bytes, [&] { std::memcpy(to, from, bytes); });
}

Status cuMemcpyDtoHAsync_v2(void *to, char *from, size_t bytes, void *) {
    return in_bounds(from, bytes, [&] { std::memcpy(to, from, bytes), machine.downloaded += bytes; });
}

Status cuLaunchKernel(const Function *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                      unsigned block_y, unsigned block_z, unsigned, void *, void **parameters, void **) {
    return in_context([&] {
        if (!grid_x || !grid_y || !grid_z || block_x != THREADS || block_y != 1 || block_z != 1) return INVALID_VALUE;
        if (machine.launches_until_fault == 0) return LAUNCH_FAILED;
        machine.launches_until_fault--, machine.launches++;
        fibers::body = function->binder->bind(function->kernel, parameters[0]);
        for (blockIdx.z = 0; blockIdx.z < grid_z; blockIdx.z++) {
            for (blockIdx.y = 0; blockIdx.y < grid_y; blockIdx.y++) {
                for (blockIdx.x = 0; blockIdx.x < grid_x; blockIdx.x++) fibers::run_block();
            }
        }
        return SUCCESS;
    });
}
}
