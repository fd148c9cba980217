// Lets Mesa's Intel driver compile on a machine with no Intel GPU. Preloaded into a process, it stands in for
// libdrm and the kernel's i915 driver, and describes a Tiger Lake laptop's GPU. That device can run nothing.

#define _GNU_SOURCE
#include <errno.h>
#include <i915_drm.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <xf86drm.h>

enum { SUBSLICES = 6, UNITS = 16, UNIT_BYTES = UNITS / 8 };

static drmDevice tiger_lake = {
    // The driver must be able to open and map its node.
    .nodes = (char *[DRM_NODE_MAX]){[DRM_NODE_RENDER] = "/dev/zero"},
    .available_nodes = 1 << DRM_NODE_RENDER,
    .bustype = DRM_BUS_PCI,
    .businfo.pci = &(drmPciBusInfo){0},
    .deviceinfo.pci = &(drmPciDeviceInfo){.vendor_id = 0x8086, .device_id = 0x9a49},
};
static drmVersion i915 = {.version_major = 1, .version_minor = 6, .name_len = 4, .name = "i915"};

int drmGetDevice2(int fd, uint32_t flags, drmDevicePtr *device) {
    *device = &tiger_lake;
    return 0;
}

int drmGetDevices2(uint32_t flags, drmDevicePtr devices[], int room) {
    if (devices && room > 0) devices[0] = &tiger_lake;
    return 1;
}

drmVersionPtr drmGetVersion(int fd) { return &i915; }
void drmFreeDevice(drmDevicePtr *device) {}
void drmFreeDevices(drmDevicePtr devices[], int count) {}
void drmFreeVersion(drmVersionPtr version) {}

// The first query asks for the answer's length, and the second for the answer.
static void answer_query(struct drm_i915_query_item *item) {
    if (item->query_id != DRM_I915_QUERY_TOPOLOGY_INFO) {
        item->length = -EINVAL;
        return;
    }
    struct drm_i915_query_topology_info *info = (void *)(uintptr_t)item->data_ptr;
    if (item->length > 0) {
        *info = (struct drm_i915_query_topology_info){
            .max_slices = 1, .max_subslices = SUBSLICES, .max_eus_per_subslice = UNITS,
            .subslice_offset = 1, .subslice_stride = 1, .eu_offset = 2, .eu_stride = UNIT_BYTES,
        };
        info->data[0] = 1;
        info->data[1] = (1 << SUBSLICES) - 1;
        memset(info->data + 2, 0xff, SUBSLICES * UNIT_BYTES);
    }
    item->length = sizeof *info + 2 + SUBSLICES * UNIT_BYTES;
}

// Whatever is asked for is there, and whatever is made gets a new number.
static void answer(uint32_t request, void *argument) {
    static uint32_t made;
#define AS(type) ((struct type *)argument)
    switch (request) {
    case DRM_IOCTL_GET_CAP: AS(drm_get_cap)->value = 1; break;
    case DRM_IOCTL_I915_GETPARAM: *AS(drm_i915_getparam)->value = 1; break;
    // The only parameter that is read is the size of the address space.
    case DRM_IOCTL_I915_GEM_CONTEXT_GETPARAM: AS(drm_i915_gem_context_param)->value = UINT64_C(1) << 48; break;
    case DRM_IOCTL_I915_QUERY: answer_query((void *)(uintptr_t)AS(drm_i915_query)->items_ptr); break;
    case DRM_IOCTL_SYNCOBJ_CREATE: AS(drm_syncobj_create)->handle = ++made; break;
    case DRM_IOCTL_I915_GEM_CONTEXT_CREATE: AS(drm_i915_gem_context_create)->ctx_id = ++made; break;
    case DRM_IOCTL_I915_GEM_CONTEXT_CREATE_EXT: AS(drm_i915_gem_context_create_ext)->ctx_id = ++made; break;
    case DRM_IOCTL_I915_GEM_CREATE: AS(drm_i915_gem_create)->handle = ++made; break;
    case DRM_IOCTL_I915_GEM_CREATE_EXT: AS(drm_i915_gem_create_ext)->handle = ++made; break;
    case DRM_IOCTL_I915_GEM_USERPTR: AS(drm_i915_gem_userptr)->handle = ++made; break;
    case DRM_IOCTL_I915_GEM_MMAP:
        AS(drm_i915_gem_mmap)->addr_ptr = (uintptr_t)mmap(NULL, AS(drm_i915_gem_mmap)->size, PROT_READ | PROT_WRITE,
                                                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        break;
    }
}

int ioctl(int fd, unsigned long request, ...) {
    va_list rest;
    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if (_IOC_TYPE(request) != DRM_IOCTL_BASE) return syscall(SYS_ioctl, fd, request, argument);
    answer(request, argument);
    return 0;
}
