// A Vulkan driver that forwards to lavapipe, and misbehaves as real drivers do. Variables say how.
// Submissions are counted from 1, and only those with a dispatch count.
//
//   SHIM_LOSE_IN_WAIT=N    The device is lost in the first wait after submission N.
//   SHIM_LOSE_IN_SUBMIT=N  The device is lost in submission N.
//   SHIM_STOP=N            Submission N's compute work is left undone, and it reports success, as on
//                          Metal after its watchdog has fired.
//   SHIM_ABORT=TEXT        The compiler aborts on any shader that contains TEXT.
//   SHIM_STALL=TEXT        The compiler never returns from such a shader.
//   SHIM_LOG=FILE          Gets the line "submit" for each submission, and "break" for each such shader.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The little of Vulkan's header that is needed.
enum { DEVICE_LOST = -4 };
typedef void *(*Lookup)(void *owner, const char *name);
typedef struct {
    int type;
    const void *next;
    uint32_t wait_count;
    const void *waits, *wait_stages;
    uint32_t command_count;
    void *const *commands;
    uint32_t signal_count;
    const void *signals;
} SubmitInfo;
typedef struct {
    int type;
    const void *next;
    uint32_t flags;
    size_t size;
    const void *code;
} ShaderInfo;

static Lookup real_device_lookup;
static void (*real_dispatch)(void *, uint32_t, uint32_t, uint32_t);
static int (*real_submit)(void *, uint32_t, const SubmitInfo *, uint64_t);
static int (*real_wait)(void *, const void *, uint64_t);
static int (*real_counter)(void *, uint64_t, uint64_t *);
static int (*real_create_shader)(void *, const ShaderInfo *, const void *, uint64_t *);

// The tests record and submit on one thread at a time.
enum { MOST_COMMANDS = 256 };
static void *with_dispatches[MOST_COMMANDS];
static int submissions, lost;

static int number(const char *variable) {
    const char *value = getenv(variable);
    return value ? atoi(value) : 0;
}

static void note(const char *line) {
    const char *path = getenv("SHIM_LOG");
    FILE *log = path ? fopen(path, "a") : NULL;
    if (log) {
        fprintf(log, "%s\n", line);
        fclose(log);
    }
}

static void **find(void *commands) {
    for (int i = 0; i < MOST_COMMANDS; i++)
        if (with_dispatches[i] == commands) return &with_dispatches[i];
    return NULL;
}

static void dispatch(void *commands, uint32_t x, uint32_t y, uint32_t z) {
    if (!find(commands)) *find(NULL) = commands;
    real_dispatch(commands, x, y, z);
}

static int submit(void *queue, uint32_t count, const SubmitInfo *infos, uint64_t fence) {
    if (count != 1 || infos->command_count > MOST_COMMANDS) abort();
    void *others[MOST_COMMANDS];
    SubmitInfo stopped = *infos;
    stopped.commands = others;
    stopped.command_count = 0;
    for (uint32_t i = 0; i < infos->command_count; i++) {
        void **place = find(infos->commands[i]);
        if (place) *place = NULL;
        else others[stopped.command_count++] = infos->commands[i];
    }
    if (stopped.command_count < infos->command_count) {
        note("submit");
        submissions++;
        lost |= submissions == number("SHIM_LOSE_IN_SUBMIT");
        if (submissions == number("SHIM_STOP")) infos = &stopped;
    }
    return lost ? DEVICE_LOST : real_submit(queue, 1, infos, fence);
}

static int wait_semaphores(void *device, const void *info, uint64_t timeout) {
    if (lost) return DEVICE_LOST;
    int result = real_wait(device, info, timeout), last = number("SHIM_LOSE_IN_WAIT");
    lost = last > 0 && submissions >= last;
    return lost ? DEVICE_LOST : result;
}

static int counter(void *device, uint64_t semaphore, uint64_t *value) {
    return lost ? DEVICE_LOST : real_counter(device, semaphore, value);
}

static int contains(const ShaderInfo *shader, const char *variable) {
    const char *text = getenv(variable);
    if (!text || !memmem(shader->code, shader->size, text, strlen(text))) return 0;
    note("break");
    return 1;
}

static int create_shader(void *device, const ShaderInfo *info, const void *allocator, uint64_t *shader) {
    if (contains(info, "SHIM_ABORT")) {
        fputs("the shim's compiler gives up\n", stderr);
        abort();
    }
    if (contains(info, "SHIM_STALL"))
        for (;;) pause();
    return real_create_shader(device, info, allocator, shader);
}

static void *device_lookup(void *device, const char *name);

// Gives the shim's version of a function if it has one, and keeps the real one for it to call.
static void *wrap(const char *name, void *real) {
#define WRAP(vulkan_name, kept, own) \
    if (real && !strcmp(name, vulkan_name)) return kept = real, own;
    WRAP("vkGetDeviceProcAddr", real_device_lookup, device_lookup)
    WRAP("vkCmdDispatch", real_dispatch, dispatch)
    WRAP("vkQueueSubmit", real_submit, submit)
    WRAP("vkWaitSemaphores", real_wait, wait_semaphores)
    WRAP("vkWaitSemaphoresKHR", real_wait, wait_semaphores)
    WRAP("vkGetSemaphoreCounterValue", real_counter, counter)
    WRAP("vkGetSemaphoreCounterValueKHR", real_counter, counter)
    WRAP("vkCreateShaderModule", real_create_shader, create_shader)
    return real;
}

static void *device_lookup(void *device, const char *name) {
    return wrap(name, real_device_lookup(device, name));
}

static void *lavapipe(const char *symbol) {
    void *library = dlopen("libvulkan_lvp.so", RTLD_NOW | RTLD_NODELETE);
    if (!library) {
        fprintf(stderr, "the shim needs lavapipe, from mesa-vulkan-drivers: %s\n", dlerror());
        abort();
    }
    return dlsym(library, symbol);
}

void *vk_icdGetInstanceProcAddr(void *instance, const char *name) {
    return wrap(name, ((Lookup)lavapipe("vk_icdGetInstanceProcAddr"))(instance, name));
}

void *vk_icdGetPhysicalDeviceProcAddr(void *instance, const char *name) {
    return ((Lookup)lavapipe("vk_icdGetPhysicalDeviceProcAddr"))(instance, name);
}

int vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version) {
    return ((int (*)(uint32_t *))lavapipe("vk_icdNegotiateLoaderICDInterfaceVersion"))(version);
}
