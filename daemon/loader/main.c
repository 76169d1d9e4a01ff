/*
 * jitd-loader: the only program that touches the GPU. CUDA does not survive a fork, so only its
 * workers open the driver, and never their parent.
 */

#include "daemon/loader/nvml.h"
#include "daemon/loader/report.h"
#include "daemon/worker/cubin.h"
#include "daemon/worker/serve.h"
#include "protocol/fatbin.h"

/* Bit N: this process has a context on device N. */
static uint64_t contexts;

/* The driver takes no length, so it would read past the end of a binary that was cut short. */
static int check_whole(struct bytes binary, struct error *err)
{
	struct bytes entries;
	struct cubin cubin;

	if (bytes_start_with(binary, "\177ELF")) {
		bool whole = cubin_open(&cubin, binary);

		cubin_close(&cubin);
		return whole ? 0
			     : FAIL(err, JITD_FAILED,
				    "the file is a truncated or damaged cubin, or another kind of "
				    "ELF file");
	}
	if (!is_fatbin(binary))
		return FAIL(err, JITD_FAILED, "the file is neither a cubin nor a fatbin");
	return fatbin_open(binary, &entries)
		       ? 0
		       : FAIL(err, JITD_FAILED, "the fatbin is truncated or damaged");
}

static bool is_busy(int ordinal)
{
	char bus_id[32] = "";
	CUdevice device = 0;

	driver.cuDeviceGet(&device, ordinal);
	driver.cuDeviceGetPCIBusId(bus_id, sizeof(bus_id), device);
	return nvml_count_users(bus_id) > (contexts >> (ordinal % 64) & 1);
}

static CUresult load_on(int ordinal, struct bytes binary, struct text *report, struct error *err)
{
	struct text log = {};
	CUdevice device;

	if (driver_use(ordinal, &device, err) < 0)
		return CUDA_ERROR_DEVICE_UNAVAILABLE;
	contexts |= 1ULL << (ordinal % 64);
	text_truncate(report, 0);
	text_add_bool_member(report, "loaded", true);

	CUresult result = report_binary(device, binary, report, &log);

	if (driver_check(result, err) < 0 && log.size) {
		const struct error cause = *err;

		error_set(err, cause.status, "%s: %s", cause.message, text_string(&log));
	}
	text_fini(&log);
	return result;
}

/* Fills the outcome, and returns -1 with the reason if nothing was loaded. */
static int load_somewhere(const struct job_request *job, struct outcome *outcome, struct error *err)
{
	const struct bytes binary = blob_bytes(job->message->attachments[0]);
	const bool only_if_free = json_flag(job->params, "only_if_free");
	const json_t *ordinal;
	size_t i;

	if (check_whole(binary, err) < 0)
		return -1;
	outcome->ok = only_if_free;
	error_set(err, JITD_FAILED,
		  "another process is using the GPU; `--load always` loads anyway");
	json_array_foreach(json_object_get(job->params, "devices"), i, ordinal) {
		if (only_if_free && is_busy((int)json_integer_value(ordinal)))
			continue;

		CUresult result = load_on((int)json_integer_value(ordinal), binary,
					  &outcome->parts[PART_FIELDS], err);

		if (result == CUDA_SUCCESS)
			return 0;
		if (result == CUDA_ERROR_DEVICE_UNAVAILABLE ||
		    result == CUDA_ERROR_NO_BINARY_FOR_GPU)
			continue;
		/* Some errors spoil the process for good. */
		outcome->retire = true;
		outcome->ok = false;
		break;
	}
	return -1;
}

static int load(const struct job_request *job, struct outcome *outcome, struct error *err)
{
	struct text *report = &outcome->parts[PART_FIELDS];
	struct digest expected;
	struct error cause;

	report_gpus(report);

	const struct digest present = digest_of(text_bytes(report));

	if (!digest_parse(bytes_of(json_text(job->params, "gpus")), &expected) ||
	    !digest_equal(&expected, &present))
		return FAIL(err, JITD_UNAVAILABLE,
			    "the GPUs or their driver have changed; try again");
	if (load_somewhere(job, outcome, &cause) == 0) {
		outcome->ok = true;
		outcome->keep = KEEP_ALWAYS;
		return 0;
	}
	text_truncate(report, 0);
	text_add_bool_member(report, "loaded", false);
	text_add_string_member(report, "reason", cause.message);
	return 0;
}

static int handle(const struct job_request *job, struct outcome *outcome, struct error *err)
{
	if (bytes_are(job->message->method, "load"))
		return load(job, outcome, err);
	report_gpus(&outcome->parts[PART_OUTPUT]);
	outcome->ok = true;
	return 0;
}

int main(void)
{
	const struct digest identity = digest_of(bytes_of("jitd-loader"));
	struct text about = {};

	text_add_digest_member(&about, "identity", &identity);

	int status = parent_serve(&about, handle);

	text_fini(&about);
	return status;
}
