// A stand-in for NVIDIA's driver that runs kernels.cu on the host, so that the
// kernels' logic and all the Go around them are tested without a GPU.
//
// A block's threads are coroutines that switch at __syncthreads, in an order that
// changes from barrier to barrier, so a missing barrier gives wrong numbers.
// Memory starts as NaN and ends at a guard page.
//
// hostSetFault makes a faulty device. It takes little-memory, old-driver, or
// the name of a kernel that is then never run.

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <string>
#include <sys/mman.h>
#include <ucontext.h>
#include <vector>

struct Dim { unsigned x, y, z; };
struct float4 { float x, y, z, w; };
static Dim threadIdx, blockIdx, gridDim;
static float *dynamicShared;
static ucontext_t scheduler, threads[256];
static void __syncthreads() { swapcontext(&threads[threadIdx.x], &scheduler); }
using std::min;
#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(n)
#define __shared__ static
#define DYNAMIC_SHARED(name) float *name = dynamicShared
#include "../kernels.cu"

using Kernel = std::function<void(void *)>;
template <class Args> static Kernel wrap(void (*f)(Args)) { return [f](void *args) { f(*(Args *)args); }; }
static std::map<std::string, Kernel> kernels = {
    {"forward", wrap(forward)}, {"product", wrap(product)}, {"groupSum", wrap(groupSum)}, {"adam", wrap(adam)}};

static Kernel *running;
static void *runningArgs;
static bool finished[THREADS];
static void threadMain() { (*running)(runningArgs), finished[threadIdx.x] = true; }

static void runBlock() {
    static std::vector<char> stacks(THREADS << 15);
    for (int t = 0; t < THREADS; t++) {
        getcontext(&threads[t]);
        threads[t].uc_stack = {&stacks[t << 15], 0, 1 << 15};
        threads[t].uc_link = &scheduler, finished[t] = false;
        makecontext(&threads[t], threadMain, 0);
    }
    for (int round = 0; std::count(finished, finished + THREADS, false); round++)
        for (int t = 0; t < THREADS; t++)
            if (threadIdx.x = round % 2 ? THREADS - 1 - t : t, !finished[threadIdx.x]) swapcontext(&scheduler, &threads[threadIdx.x]);
}

enum { OK = 0, INVALID_VALUE = 1, OUT_OF_MEMORY = 2, UNSUPPORTED_PTX = 222, NOT_FOUND = 500 };
static std::string fault;
static int contexts, modules, lastDevice;
static std::map<void *, std::pair<char *, size_t>> mappings;

extern "C" {
int cuMemAlloc_v2(void **p, size_t n) {
    if (n == 0) return INVALID_VALUE;
    if (fault == "little-memory" && mappings.size() > 2) return OUT_OF_MEMORY;
    size_t usable = (n + 4095) / 4096 * 4096;
    char *base = (char *)mmap(0, usable + 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(base, 0xff, usable), mprotect(base + usable, 4096, PROT_NONE);
    *p = base + usable - n, mappings[*p] = {base, usable + 4096};
    return OK;
}
int cuMemFree_v2(void *p) {
    if (!mappings.count(p)) return INVALID_VALUE;
    munmap(mappings[p].first, mappings[p].second), mappings.erase(p);
    return OK;
}
int cuMemAllocHost_v2(void **p, size_t n) { return cuMemAlloc_v2(p, n); }
int cuMemFreeHost(void *p) { return cuMemFree_v2(p); }
int cuMemcpyHtoD_v2(void *dst, const void *src, size_t n) { return memcpy(dst, src, n), OK; }
int cuMemcpyDtoH_v2(void *dst, const void *src, size_t n) { return memcpy(dst, src, n), OK; }
int cuLaunchKernel(Kernel *k, unsigned x, unsigned y, unsigned z, unsigned tx, unsigned ty, unsigned tz, unsigned shared, void *, void **args, void **) {
    if (!x || !y || !z || y > 65535 || z > 65535 || tx != THREADS || ty != 1 || tz != 1 || shared > 48 << 10) return INVALID_VALUE;
    if (kernels.count(fault) && k == &kernels[fault]) return OK;
    running = k, runningArgs = args[0], gridDim = {x, y, z};
    if (int status = cuMemAlloc_v2((void **)&dynamicShared, std::max(shared, 4u))) return status;
    for (blockIdx.z = 0; blockIdx.z < z; blockIdx.z++)
        for (blockIdx.y = 0; blockIdx.y < y; blockIdx.y++)
            for (blockIdx.x = 0; blockIdx.x < x; blockIdx.x++) memset(dynamicShared, 0xff, shared), runBlock();
    return cuMemFree_v2(dynamicShared);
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
int cuCtxSynchronize() { return OK; }

// These are for the tests.
void hostSetFault(const char *name) { fault = name; }
int hostHeld() { return contexts + modules + mappings.size(); }
int hostDevice() { return lastDevice; }
}
