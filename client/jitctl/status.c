/* jitctl status */
#include "client/jitctl/command.h"

static void print_path(const char *label, const char *path)
{
	printf("%-10s ", label);
	print_text(stdout, path);
	putchar('\n');
}

static void print(const json_t *status)
{
	const json_t *ptx = json_object_get(status, "ptx_compiler");
	const json_t *nvrtc = json_object_get(status, "nvrtc");
	const json_t *gpus = json_object_get(status, "gpu");
	const json_t *farm = json_object_get(status, "farm");
	const json_t *gpu;
	size_t i;

	printf("%-10s %s, process %lld, up for %lld s\n", "jitd", json_text(status, "version"),
	       json_int(status, "pid"), json_int(status, "uptime_s"));
	print_path("socket", json_text(status, "socket"));
	print_path("cache", json_text(status, "cache_dir"));
	printf("%-10s CUDA %s, for PTX up to %s\n", "assembler", json_text(ptx, "version"),
	       json_text(ptx, "ptx_version"));
	if (json_is_object(nvrtc))
		printf("%-10s %s, with %lld sets of warm headers\n", "NVRTC",
		       json_text(nvrtc, "version"),
		       json_int(json_object_get(status, "warm_headers"), "ready"));
	else
		print_path("NVRTC", json_text(status, "nvrtc_error"));
	json_array_foreach(json_object_get(status, "added_nvrtc"), i, gpu) {
		printf("%-10s %s, added from ", "NVRTC", json_text(gpu, "version"));
		print_text(stdout, json_text(gpu, "library"));
		putchar('\n');
	}
	json_array_foreach(json_object_get(gpus, "gpus"), i, gpu)
		printf("%-10s %s, sm_%lld, driver %s\n", "GPU", json_text(gpu, "name"),
		       json_int(gpu, "capability"), json_text(gpus, "driver"));
	if (!i)
		printf("%-10s none: %s\n", "GPU", json_text(gpus, "reason"));
	printf("%-10s %s%s%s%s", "farm", json_text(farm, "state"),
	       *json_text(farm, "server") ? ", at " : "", json_text(farm, "server"),
	       *json_text(farm, "trouble") ? ": " : "");
	print_text(stdout, json_text(farm, "trouble"));
	putchar('\n');
	printf("%-10s %lld running, %lld queued, on %lld slots\n", "jobs",
	       json_int(status, "running"), json_int(status, "queued"),
	       json_int(json_object_get(status, "settings"), "jobs.workers"));
	printf("%-10s %lld\n", "clients", json_int(status, "connections"));
	printf("%-10s %s%s\n", "sandbox", json_text(status, "sandbox"),
	       strcmp(json_text(status, "sandbox"), "full") == 0 ? " (Landlock and seccomp)"
								 : ": this kernel offers no more");
}

static int run(const struct arguments *arguments, struct session *session, struct error *err)
{
	return show_method(arguments, session, "status", print, err);
}

const struct command status_command = {
	"status", "",  "Show the daemon, its compilers, its GPU and its jobs", nullptr, NO_OPERAND,
	false,    run,
};
