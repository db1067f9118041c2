// A stand-in for libcuda.so.1: two H100s, the real context rules and launch limits, and no work.
// Whatever would touch a GPU goes to the hooks; without them it returns at once, for timing a host.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <elf.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    INVALID_DEVICE = 101,
    INVALID_IMAGE = 200,
    INVALID_CONTEXT = 201,
    INVALID_HANDLE = 400,
    NOT_FOUND = 500,
    NOT_SUPPORTED = 801,
};
enum { GPUS = 2, MAX_CONTEXTS = 64 };
enum { COMPUTE_CAPABILITY_MAJOR = 75 };

// Hooks return a status. `on_memory` gets the call's name, and its arguments in their order.
int (*on_launch)(const void *image, const unsigned *shape, void **params, uint64_t stream, int gpu);
int (*on_memory)(const char *call, uint64_t a, uint64_t b, uint64_t bytes, uint64_t stream, int gpu);
int capability_major = 9;

// A context is the address of its GPU's entry here. Each thread has a stack of them.
static int contexts[GPUS] = {0, 1};
static __thread int *stack[MAX_CONTEXTS];
static __thread int depth;

// A module has one kernel, which is known by the address of its machine code.
typedef struct {
    const void *image;
    int gpu;
} Module;

static int current_gpu(void) { return depth ? *stack[depth - 1] : -1; }

static int memory_call(const char *call, uint64_t a, uint64_t b, uint64_t bytes, uint64_t stream) {
    if (!depth) return INVALID_CONTEXT;
    return on_memory ? on_memory(call, a, b, bytes, stream, current_gpu()) : SUCCESS;
}

int cuInit(unsigned flags) { return SUCCESS; }

int cuDriverGetVersion(int *version) {
    *version = 13000;
    return SUCCESS;
}

int cuDeviceGetCount(int *count) {
    *count = GPUS;
    return SUCCESS;
}

int cuDeviceGet(int *device, int index) {
    *device = index;
    return index < GPUS ? SUCCESS : INVALID_DEVICE;
}

int cuDeviceGetName(char *name, int size, int device) {
    strncpy(name, "PTX executor", size);
    return SUCCESS;
}

int cuDeviceGetUuid(char *uuid, int device) {
    memset(uuid, device + 1, 16);
    return SUCCESS;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    *value = attribute == COMPUTE_CAPABILITY_MAJOR ? capability_major : 0;
    return SUCCESS;
}

int cuDeviceTotalMem(size_t *bytes, int device) {
    *bytes = 80ull << 30;
    return SUCCESS;
}

int cuMemGetInfo(size_t *available, size_t *total) {
    cuDeviceTotalMem(available, 0);
    cuDeviceTotalMem(total, 0);
    return depth ? SUCCESS : INVALID_CONTEXT;
}

int cuDevicePrimaryCtxRetain(int **context, int device) {
    *context = &contexts[device];
    return SUCCESS;
}

int cuDevicePrimaryCtxRelease(int device) { return SUCCESS; }

int cuCtxPushCurrent(int *context) {
    if (depth == MAX_CONTEXTS) return INVALID_VALUE;
    stack[depth++] = context;
    return SUCCESS;
}

int cuCtxPopCurrent(int **context) {
    if (!depth) return INVALID_CONTEXT;
    depth--;
    if (context) *context = stack[depth];
    return SUCCESS;
}

int cuCtxSetCurrent(int *context) {
    if (depth) depth--;
    return context ? cuCtxPushCurrent(context) : SUCCESS;
}

int cuCtxGetCurrent(int **context) {
    *context = depth ? stack[depth - 1] : NULL;
    return SUCCESS;
}

int cuCtxGetDevice(int *device) {
    *device = current_gpu();
    return depth ? SUCCESS : INVALID_CONTEXT;
}

int cuModuleLoadData(Module **module, const void *image) {
    if (memcmp(image, "\177ELF", 4)) return INVALID_IMAGE;
    if (!depth) return INVALID_CONTEXT;
    *module = malloc(sizeof(Module));
    **module = (Module){image, current_gpu()};
    return SUCCESS;
}

int cuModuleGetFunction(Module **function, Module *module, const char *symbol) {
    // An ELF file ends with its section headers, and its names come before them.
    size_t names_end = ((const Elf64_Ehdr *)module->image)->e_shoff;
    *function = module;
    return memmem(module->image, names_end, symbol, strlen(symbol) + 1) ? SUCCESS : NOT_FOUND;
}

int cuLaunchKernel(Module *function, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z,
                   unsigned threads_x, unsigned threads_y, unsigned threads_z, unsigned shared,
                   uint64_t stream, void **params, void **extra) {
    unsigned shape[] = {blocks_x, blocks_y, blocks_z, threads_x, threads_y, threads_z};
    if (!depth) return INVALID_CONTEXT;
    if (function->gpu != current_gpu()) return INVALID_HANDLE;
    for (int k = 0; k < 6; k++)
        if (!shape[k]) return INVALID_VALUE;
    if (blocks_x > INT32_MAX || blocks_y > 65535 || blocks_z > 65535) return INVALID_VALUE;
    if (threads_x * threads_y * threads_z > 1024 || shared || extra) return INVALID_VALUE;
    return on_launch ? on_launch(function->image, shape, params, stream, current_gpu()) : SUCCESS;
}

int cuMemAlloc(void **address, size_t bytes) {
    *address = malloc(bytes);
    return memory_call("allocate", (uint64_t)*address, 0, bytes, 0);
}

int cuMemsetD8Async(uint64_t address, unsigned char value, size_t bytes, uint64_t stream) {
    return memory_call("fill", address, value, bytes, stream);
}

int cuMemcpyHtoDAsync(uint64_t device, uint64_t host, size_t bytes, uint64_t stream) {
    return memory_call("upload", device, host, bytes, stream);
}

int cuMemcpyDtoHAsync(uint64_t host, uint64_t device, size_t bytes, uint64_t stream) {
    return memory_call("download", host, device, bytes, stream);
}

int cuMemHostRegister(uint64_t host, size_t bytes, unsigned flags) {
    return memory_call("pin", host, 0, bytes, 0);
}

int cuMemHostUnregister(uint64_t host) { return memory_call("unpin", host, 0, 0, 0); }

int cuStreamSynchronize(uint64_t stream) { return memory_call("synchronize", 0, 0, 0, stream); }

static int not_supported(void) { return NOT_SUPPORTED; }

// The bindings look every function up through this one.
int cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags, int *status) {
    Dl_info own;
    dladdr(contexts, &own);
    void *found = dlsym(dlopen(own.dli_fname, RTLD_NOW | RTLD_NOLOAD), name);
    *function = found ? found : (void *)not_supported;
    if (status) *status = SUCCESS;
    return SUCCESS;
}
