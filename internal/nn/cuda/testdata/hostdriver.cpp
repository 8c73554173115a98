// A stand-in for NVIDIA's driver that runs the kernels on the host, so that the
// kernels' logic and all the Go around them are tested without a GPU.
//
// It pretends to be a GPU with two multiprocessors, and with tensor cores if __CUDA_ARCH__ is 800.
//
// A block's threads are coroutines. Each warp runs as far as it can before the next one starts, in an
// order that changes from barrier to barrier, so a missing barrier gives wrong numbers.
// A stream puts off all its work until it is waited for, so a missing wait does too.
// Memory starts as NaN and ends at a guard page.
//
// hostSetFault makes a faulty device. It takes little-memory, old-driver, or
// the name of a kernel that is then never run.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <sys/mman.h>
#include <ucontext.h>
#include <vector>

struct Dim { unsigned x, y; };
static Dim threadIdx, blockIdx, gridDim;
static void *dynamicShared;
static void __syncthreads();
static void awaitWarp();
#include "hostinstructions.h"
using std::max;
using std::min;
#define __global__
#define __device__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(threads, blocks)
#define HOST
#include "../kernels/kernels.cu"

using Work = std::function<void()>;
using Stream = std::vector<Work>;

// A Kernel copies its arguments, and returns the work of one thread.
using Kernel = std::function<Work(void *)>;
template <class Args> static Kernel wrap(void (*f)(Args)) { return [f](void *args) { return std::bind(f, *(Args *)args); }; }
static std::map<std::string, Kernel> kernels = {
    {"chain", wrap(chain)}, {"gradient", wrap(gradient)}, {"adam", wrap(adam)}, {"pack", wrap(pack)}};

enum State { READY, AT_BARRIER, FINISHED };
static State states[THREADS];
static ucontext_t scheduler, threads[THREADS];
static void yield(State state) { states[threadIdx.x] = state, swapcontext(&threads[threadIdx.x], &scheduler); }
static void __syncthreads() { yield(AT_BARRIER); }
static void awaitWarp() { yield(READY); }

static Work running;
static void threadMain() { running(), states[threadIdx.x] = FINISHED; }

static void runWarp(int first) {
    while (std::count(states + first, states + first + LANES, READY))
        for (int t = first; t < first + LANES; t++)
            if (threadIdx.x = t, states[t] == READY) swapcontext(&scheduler, &threads[t]);
}

static void runBlock() {
    static std::vector<char> stacks(THREADS << 15);
    for (int t = 0; t < THREADS; t++) {
        getcontext(&threads[t]);
        threads[t].uc_stack = {&stacks[t << 15], 0, 1 << 15};
        threads[t].uc_link = &scheduler, states[t] = READY, exchanges[t] = 0;
        makecontext(&threads[t], threadMain, 0);
    }
    for (int round = blockIdx.x; std::count(states, states + THREADS, FINISHED) < THREADS; round++) {
        std::replace(states, states + THREADS, AT_BARRIER, READY);
        for (int w = 0; w < WARPS; w++) runWarp(LANES * (round % 2 ? WARPS - 1 - w : w));
    }
}

enum { OK = 0, INVALID_VALUE = 1, OUT_OF_MEMORY = 2, UNSUPPORTED_PTX = 222, NOT_FOUND = 500 };
static std::string fault;
static int contexts, modules, streams, lastDevice;
static unsigned sharedLimit;
static std::recursive_mutex mutex;
#define LOCK std::lock_guard<std::recursive_mutex> lock(mutex)
static std::map<void *, std::pair<char *, size_t>> mappings;

extern "C" {
int cuMemAlloc_v2(void **p, size_t n) {
    LOCK;
    if (n == 0) return INVALID_VALUE;
    if (fault == "little-memory" && mappings.size() > 2) return OUT_OF_MEMORY;
    size_t usable = (n + 4095) / 4096 * 4096;
    char *base = (char *)mmap(0, usable + 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(base, 0xff, usable), mprotect(base + usable, 4096, PROT_NONE);
    *p = base + usable - n, mappings[*p] = {base, usable + 4096};
    return OK;
}
int cuMemFree_v2(void *p) {
    LOCK;
    if (!mappings.count(p)) return INVALID_VALUE;
    munmap(mappings[p].first, mappings[p].second), mappings.erase(p);
    return OK;
}
int cuMemAllocHost_v2(void **p, size_t n) { return cuMemAlloc_v2(p, n); }
int cuMemFreeHost(void *p) { return cuMemFree_v2(p); }
int cuMemcpyHtoDAsync_v2(void *dst, const void *src, size_t n, Stream *stream) { return stream->push_back([=] { memcpy(dst, src, n); }), OK; }
int cuMemcpyDtoHAsync_v2(void *dst, const void *src, size_t n, Stream *stream) { return cuMemcpyHtoDAsync_v2(dst, src, n, stream); }
int cuLaunchKernel(Kernel *k, unsigned x, unsigned y, unsigned z, unsigned tx, unsigned ty, unsigned tz, unsigned shared, Stream *stream, void **args, void **) {
    if (!x || !y || z != 1 || y > 65535 || tx != THREADS || ty != 1 || tz != 1 || shared > sharedLimit) return INVALID_VALUE;
    if (kernels.count(fault) && k == &kernels[fault]) return OK;
    stream->push_back([=, work = (*k)(args[0])] {
        running = work, gridDim = {x, y};
        if (cuMemAlloc_v2(&dynamicShared, std::max(shared, 4u))) return;
        for (blockIdx.y = 0; blockIdx.y < y; blockIdx.y++)
            for (blockIdx.x = 0; blockIdx.x < x; blockIdx.x++) memset(dynamicShared, 0xff, shared), runBlock();
        cuMemFree_v2(dynamicShared);
    });
    return OK;
}
int cuModuleGetFunction(Kernel **k, const char *ptx, const char *name) {
    if (!kernels.count(name) || !strstr(ptx, (std::string(".entry ") + name + "(").c_str())) return NOT_FOUND;
    return *k = &kernels[name], OK;
}
int cuModuleLoadData(char **module, const char *ptx) {
    if (fault == "old-driver") return UNSUPPORTED_PTX;
    return modules++, *module = strdup(ptx), OK;
}
int cuModuleUnload(char *module) { return modules--, free(module), OK; }
int cuGetErrorString(int status, const char **text) { return *text = status == OUT_OF_MEMORY ? "out of memory" : "invalid argument", OK; }
int cuDeviceGetName(char *name, int n, int) { return strncpy(name, "host stand-in", n), OK; }
int cuDeviceGetCount(int *n) { return *n = 4, OK; }
int cuDeviceGet(int *device, int ordinal) { return *device = ordinal, OK; }
int cuInit(unsigned) { return OK; }
int cuDevicePrimaryCtxRetain(void **context, int device) { return contexts++, lastDevice = device, *context = &scheduler, OK; }
int cuDevicePrimaryCtxRelease_v2(int) { return contexts--, OK; }
int cuCtxSetCurrent(void *) { return OK; }
int cuStreamCreate(Stream **stream, unsigned) { LOCK; return streams++, *stream = new Stream, OK; }
int cuStreamDestroy_v2(Stream *stream) { return streams--, delete stream, OK; }
int cuStreamSynchronize(Stream *stream) {
    LOCK;
    for (Work &work : *stream) work();
    return stream->clear(), OK;
}
int cuFuncSetAttribute(Kernel *, int, int bytes) { return sharedLimit = bytes, OK; }

// The attributes are multiprocessors, compute capability and shared memory. The last two are those of Turing, which has the least.
int cuDeviceGetAttribute(int *value, int attribute, int) { return *value = std::map<int, int>{{16, 2}, {75, 7}, {97, 64 << 10}}.at(attribute), OK; }

// These are for the tests.
void hostSetFault(const char *name) { fault = name; }
int hostHeld() { return contexts + modules + streams + mappings.size(); }
int hostDevice() { return lastDevice; }
}
