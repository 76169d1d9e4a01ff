/* One hit by each way that leads to it. */
#include <stdlib.h>
#include <unistd.h>

#include "protocol/io.h"
#include "tests/bench/echo.h"
#include "tests/support/raw.h"

constexpr int ROUNDS = 101;

static void print_way(const char *way, struct samples *ours, struct samples *floor)
{
	printf("  %-34s %9.0f %9.0f", way, median(ours), median(floor));
	verdict_at_most(median(ours) / median(floor), 0);
	ours->count = floor->count = 0;
}

/* Returns the reply's size. */
static size_t time_raw(struct raw *raw, struct bytes request, struct samples *samples)
{
	const double start = now_us();
	struct message *reply;
	struct error err;

	raw_send_bytes(raw, request);
	while (reader_next(&raw->reader, &reply, &err) == 0)
		REQUIRE(reader_receive(&raw->reader, raw->fd, 0) > 0);
	sample(samples, start);
	REQUIRE(bytes_are(span_member(reply->result, "ok"), "true"));

	const size_t size = reply->size;

	message_free(reply);
	return size;
}

static void time_json(const struct bench *bench, const struct input *input, bool is_inline)
{
	static struct samples ours, floor;
	struct text request = {};
	struct raw raw;

	text_format(&request,
		    "{\"id\":1,\"method\":\"compile\",\"params\":{\"options\":\"arch=%s\"",
		    bench_arch(bench, input->ptx.data));
	if (is_inline) {
		text_add_string_member(&request, "source", input->ptx.data);
		text_add(&request, "}}\n");
	} else {
		text_format(&request,
			    ",\"source\":{\"attachment\":0},\"output\":\"attachment\"},"
			    "\"attachments\":[%zu]}\n%s",
			    input->ptx.size, input->ptx.data);
	}
	raw_open(&raw);

	struct echo echo = { .request = request.size,
			     .reply = time_raw(&raw, text_bytes(&request), &ours) };

	echo_start(&echo);
	for (int i = 0; i < ROUNDS; i++) {
		time_raw(&raw, text_bytes(&request), &ours);
		echo_time(&echo, input->ptx, &floor);
	}
	echo_stop(&echo);
	raw_close(&raw);
	text_fini(&request);
	print_way(is_inline ? "JSON, text in and base64 out" : "JSON with attachments", &ours,
		  &floor);
}

static void time_command(const char *way, const char *const *argv, const char *const *bare)
{
	static struct samples ours, floor;

	for (int i = 0; i < ROUNDS; i++) {
		time_program(argv, &ours);
		time_program(bare, &floor);
	}
	print_way(way, &ours, &floor);
}

static void time_ptx(const struct bench *bench, const struct input *input)
{
	const char *arch = format("-arch=%s", bench_arch(bench, input->ptx.data));
	const char *const bare[] = { "cp", input->path, "copy", nullptr };

	printf("%s, %.1f KB\n", input->name, (double)input->ptx.size / 1000);
	time_json(bench, input, false);
	time_json(bench, input, true);
	time_command("jitctl compile",
		     (const char *[]){ "jitctl", "compile", input->path, "--load", "never", "-o",
				       "out", "--", arch, nullptr },
		     bare);
	time_command("jitd-ptxas",
		     (const char *[]){ "jitd-ptxas", arch, input->path, "-o", "out", nullptr },
		     bare);
}

/* Without arguments, the program loads NVRTC and ends. */
static void time_nvrtc(const struct bench *bench, const char *name)
{
	static struct samples ours, floor;

	printf("%s\n", name);
	for (int i = 0; i < ROUNDS / 4; i++) {
		setenv("LD_PRELOAD", format("%s/libjitd-preload.so", build_folder()), 1);
		time_program((const char *[]){ "plain-nvrtc", data_path(name), "out",
					       format("-arch=sm_%u", bench->capability), nullptr },
			     &ours);
		unsetenv("LD_PRELOAD");
		await_warm_headers();

		const double start = now_us();

		run_directly((const char *[]){ "plain-nvrtc", nullptr });
		sample(&floor, start);
	}
	print_way("the NVRTC drop-in, a whole process", &ours, &floor);
}

void bench_interfaces(const struct bench *bench)
{
	setenv("JITD_STRICT", "1", 1);
	printf("%-36s %9s %9s\n", "", "hit us", "floor us");
	for (size_t n = 0; n < bench->input_count; n++)
		if (n % (bench->input_count / 8 + 1) == 0 || n + 1 == bench->input_count)
			time_ptx(bench, &bench->inputs[n]);
	time_nvrtc(bench, "attention.cu");
	time_nvrtc(bench, "spectrum.cu");
	unsetenv("JITD_STRICT");
}
