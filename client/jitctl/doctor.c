/* jitctl doctor */
#include <errno.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "client/jitctl/command.h"
#include "config.h"
#include "protocol/io.h"
#include "protocol/places.h"

enum verdict {
	FINE,
	NOTE,
	FAULT
};

struct doctor {
	struct session *session;
	bool json, has_fault;
	struct text checks;
};

/* `fix` is shown unless all is fine. */
[[gnu::format(printf, 5, 6)]] static void report(struct doctor *doctor, const char *check,
						 enum verdict verdict, const char *fix,
						 const char *format, ...)
{
	static const char *const names[] = { "ok", "note", "fault" };
	static const enum colour colours[] = { GREEN, YELLOW, RED };
	char finding[2 * PATH_MAX];
	va_list rest;

	va_start(rest, format);
	vsnprintf(finding, sizeof(finding), format, rest);
	va_end(rest);
	doctor->has_fault |= verdict == FAULT;
	if (doctor->json) {
		text_add_key(&doctor->checks, check);
		text_format(&doctor->checks, "{\"verdict\":\"%s\"", names[verdict]);
		text_add_string_member(&doctor->checks, "finding", finding);
		if (verdict != FINE)
			text_add_string_member(&doctor->checks, "fix", fix);
		text_add(&doctor->checks, "}");
		return;
	}
	printf("%s%-5s%s  %-9s ", colour(colours[verdict]), names[verdict], colour(PLAIN), check);
	print_cell(finding, 0);
	printf(verdict == FINE ? "\n" : "\n%17s%s\n", "", fix);
}

static void report_no_daemon(struct doctor *doctor, const struct error *err)
{
	const char *socket = doctor->session->socket ? doctor->session->socket : SYSTEM_SOCKET;

	if (access(socket, W_OK) < 0 && errno == EACCES)
		report(doctor, "rights", FAULT,
		       "Join the socket's group (usermod -aG GROUP USER), and log in again.",
		       "you may not use %s", socket);
	else
		report(doctor, "socket", FAULT,
		       "Start the daemon (systemctl start jitd.socket), or unset JITD_SOCKET to "
		       "get your own.",
		       "%s", err->message);
}

/* A source that no cache has, so that a worker must run. */
static void check_compiler(struct doctor *doctor, const char *check, const json_t *about,
			   enum jitd_language language, const char *body, const char *fix)
{
	char source[256];

	snprintf(source, sizeof(source), "// %lu\n%s", wall_clock_us(), body);

	const struct jitd_request request = { sizeof(request),
					      source,
					      .name = "doctor",
					      .language = language,
					      .emit = language == JITD_CUDA ? JITD_EMIT_PTX
									    : JITD_EMIT_CUBIN,
					      .options = "arch=sm_80" };
	struct jitd_result *result = session_call(
		doctor->session, &(struct call_spec){ "compile", &request, .no_output = true }, 0);

	if (jitd_result_status(result) == JITD_OK)
		report(doctor, check, FINE, fix, "CUDA %s compiles", json_text(about, "version"));
	else
		report(doctor, check, FAULT, fix, "%s", jitd_result_message(result));
	jitd_result_free(result);
}

static void check_driver(struct doctor *doctor, const json_t *status)
{
	const json_t *gpus = json_object_get(status, "gpu");
	const char *compiler = json_text(json_object_get(status, "ptx_compiler"), "version");
	const size_t count = json_array_size(json_object_get(gpus, "gpus"));

	if (!count)
		report(doctor, "driver", NOTE,
		       "Compiling works with --arch. To load results, install NVIDIA's driver and "
		       "check nvidia-smi.",
		       "no GPU: %s", json_text(gpus, "reason"));
	else
		report(doctor, "driver",
		       strtol(json_text(gpus, "cuda"), nullptr, 10) < strtol(compiler, nullptr, 10)
			       ? FAULT
			       : FINE,
		       "Upgrade NVIDIA's driver to one for the toolkit's major release.",
		       "driver %s for CUDA %s, GPUs: %zu", json_text(gpus, "driver"),
		       json_text(gpus, "cuda"), count);
}

static void check_disk(struct doctor *doctor, const json_t *status)
{
	struct jitd_result *result =
		ask_method(doctor->session, "stats", nullptr, &(struct error){});
	const json_t *stats = result ? result_tree(result) : nullptr;
	const long long used = json_int(stats, "disk_bytes");
	const long long most = json_int(json_object_get(status, "settings"), "cache.max_size");
	struct statvfs disk;
	const long long room = statvfs(json_text(status, "cache_dir"), &disk) == 0
				       ? (long long)disk.f_bavail * (long long)disk.f_frsize
				       : most;

	if (json_int(stats, "disk_faults"))
		report(doctor, "disk", FAULT,
		       "Free some space, read the daemon's log, and run `jitctl verify`.",
		       "the store has failed %lld times in %s", json_int(stats, "disk_faults"),
		       json_text(status, "cache_dir"));
	else if (room < most - used)
		report(doctor, "disk", NOTE, "Free some space, or lower cache.max_size.",
		       "only %s are free, and the cache may grow to %s", size_in_words(room).text,
		       size_in_words(most).text);
	else
		report(doctor, "disk", FINE, "", "%s of %s used in %s", size_in_words(used).text,
		       size_in_words(most).text, json_text(status, "cache_dir"));
	jitd_result_free(result);
}

static void check_daemon(struct doctor *doctor, const json_t *status)
{
	const json_t *farm = json_object_get(status, "farm");
	const char *sandbox = json_text(status, "sandbox");

	report(doctor, "socket",
	       strcmp(json_text(status, "version"), JITD_VERSION) == 0 ? FINE : NOTE,
	       "Restart the daemon: this jitctl is " JITD_VERSION ".", "jitd %s answers at %s",
	       json_text(status, "version"), json_text(status, "socket"));
	report(doctor, "rights", FINE, "", "user %u may compile", getuid());
	check_compiler(doctor, "assembler", json_object_get(status, "ptx_compiler"), JITD_PTX,
		       ".version 8.0\n.target sm_80\n.address_size 64\n.entry k() { ret; }\n",
		       "Install jitd again, and read the daemon's log.");
	check_compiler(doctor, "toolkit", json_object_get(status, "nvrtc"), JITD_CUDA,
		       "__global__ void k() {}\n",
		       "Install CUDA 13's NVRTC, and set cuda.root to its folder.");
	check_driver(doctor, status);
	report(doctor, "sandbox", strcmp(sandbox, "full") == 0 ? FINE : NOTE,
	       "For a shared host, use Linux 5.13 or later with Landlock and seccomp on.", "%s",
	       sandbox);
	check_disk(doctor, status);
	report(doctor, "farm", *json_text(farm, "trouble") ? FAULT : FINE,
	       "Check that the server of farm.url runs, and takes its password.", "%s%s%s",
	       json_text(farm, "state"), *json_text(farm, "trouble") ? ": " : "",
	       json_text(farm, "trouble"));
}

static int run(const struct arguments *arguments, struct session *session, struct error *err)
{
	struct doctor doctor = { session, arguments->json };
	struct jitd_result *status = ask_method(session, "status", nullptr, err);
	struct path library;
	const bool has_dropins = place_program("libjitd-preload.so", BIN_TO_LIB, &library);

	if (status)
		check_daemon(&doctor, result_tree(status));
	else
		report_no_daemon(&doctor, err);
	report(&doctor, "drop-ins", has_dropins ? FINE : FAULT,
	       "Install jitd again: `jitctl run` needs libjitd-preload.so.",
	       has_dropins ? "installed" : "missing");
	if (doctor.json)
		printf("{%s}\n", text_string(&doctor.checks));
	jitd_result_free(status);
	text_fini(&doctor.checks);
	return doctor.has_fault;
}

const struct command doctor_command = {
	"doctor",
	"",
	"Check the toolkit, driver, socket, rights, disk and farm, and say how to fix each",
	"The exit status is 1 if there is a fault.\n",
	NO_OPERAND,
	false,
	run,
};
