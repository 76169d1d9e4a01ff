#include "daemon/loader/nvml.h"

#include <dlfcn.h>

/* The toolkit's wheels have no nvml.h, so the four functions are declared here. 0 is success. */
static struct {
	int (*init)(void);
	int (*driver_version)(char *version, unsigned size);
	int (*device_by_bus_id)(const char *bus_id, void **device);
	int (*compute_processes)(void *device, unsigned *count, void *processes);
} nvml;

static bool nvml_open(void)
{
	static bool tried, works;

	if (tried)
		return works;
	tried = true;

	void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW);

	if (!library)
		return false;
	*(void **)&nvml.init = dlsym(library, "nvmlInit_v2");
	*(void **)&nvml.driver_version = dlsym(library, "nvmlSystemGetDriverVersion");
	*(void **)&nvml.device_by_bus_id = dlsym(library, "nvmlDeviceGetHandleByPciBusId_v2");
	*(void **)&nvml.compute_processes =
		dlsym(library, "nvmlDeviceGetComputeRunningProcesses_v3");
	works = nvml.init && nvml.driver_version && nvml.device_by_bus_id &&
		nvml.compute_processes && nvml.init() == 0;
	return works;
}

void nvml_add_driver_version(struct text *out)
{
	char version[96];

	if (nvml_open() && nvml.driver_version(version, sizeof(version)) == 0)
		text_add(out, version);
}

unsigned nvml_count_users(const char *bus_id)
{
	unsigned count = 0;
	void *device;

	/* Given no room, the call fails and says how much it needs. */
	if (nvml_open() && nvml.device_by_bus_id(bus_id, &device) == 0)
		nvml.compute_processes(device, &count, nullptr);
	return count;
}
