/* Hosts that share through a real server on loopback. */
#include <hiredis/hiredis.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/farm/seal.h"
#include "protocol/digest.h"
#include "protocol/message.h"
#include "tests/bench/bench.h"
#include "tests/support/hosts.h"

constexpr int ROUNDS = 41;
constexpr int TAKERS = 7;

static struct bench on_host(const struct bench *bench, unsigned host)
{
	struct bench own = *bench;

	host_use(host);
	own.client = jitd_client_new(nullptr);
	return own;
}

static void time_request(const struct bench *bench, const struct jitd_request *request,
			 enum jitd_cache expected, struct samples *samples)
{
	const double start = now_us();
	struct jitd_result *result = must_compile(bench, request, expected);

	sample(samples, start);
	jitd_result_free(result);
}

/* The caller frees the value. */
static struct blob *time_get(redisContext *server, const char *name, struct samples *samples)
{
	const double start = now_us();
	redisReply *reply = redisCommand(server, "GET %s", name);

	sample(samples, start);
	REQUIRE(reply && reply->type == REDIS_REPLY_STRING);

	struct blob *value = blob_copy((struct bytes){ reply->str, reply->len });

	freeReplyObject(reply);
	return value;
}

/* What a farm hit cannot do without: the source's SHA-256 for the key, and opening the value. */
static void time_extras(struct bytes source, const char *name, struct blob *value,
			struct samples *samples)
{
	const double start = now_us();

	digest_of(source);

	struct blob *opened = unseal(name, value);

	sample(samples, start);
	REQUIRE(opened);
	blob_unref(opened);
}

struct modules {
	struct jitd_request requests[ROUNDS];
	const char *names[ROUNDS]; /* on the server */
	size_t value_size;
	struct samples farm, local, get, extras;
};

static void make_modules(const struct bench *bench, struct bytes ptx, struct modules *modules)
{
	const struct bench maker = on_host(bench, 0);
	struct jitd_result *results[ROUNDS];

	*modules = (struct modules){};
	for (size_t i = 0; i < ROUNDS; i++)
		modules->requests[i] = ptx_request(bench, unseen(ptx.data));
	REQUIRE(jitd_compile_batch(maker.client, modules->requests, ROUNDS, -1, results) ==
		JITD_OK);
	for (size_t i = 0; i < ROUNDS; i++) {
		modules->names[i] = format("jitd:1:v:%s",
					   json_text(parse(jitd_result_json(results[i])), "key"));
		jitd_result_free(results[i]);
	}
	jitd_client_free(maker.client);
	sleep_ms(300);
}

/* By a host whose cache is empty. */
static void take_modules(const struct bench *bench, struct bytes ptx, struct modules *modules,
			 redisContext *server)
{
	host_start(2, "up", "");

	const struct bench taker = on_host(bench, 2);

	for (size_t i = 0; i < ROUNDS; i++) {
		time_request(&taker, &modules->requests[i], JITD_CACHE_HIT, &modules->farm);
		time_request(&taker, &modules->requests[i], JITD_CACHE_HIT, &modules->local);

		struct blob *value = time_get(server, modules->names[i], &modules->get);

		modules->value_size = value->size;
		time_extras(ptx, modules->names[i], value, &modules->extras);
		blob_unref(value);
	}
	REQUIRE(daemon_stat("farm_hits") == ROUNDS);
	jitd_client_free(taker.client);
	host_stop(2, SIGTERM);
}

static void time_floor(const struct bench *bench, const struct input *input, redisContext *server)
{
	static struct modules modules;

	make_modules(bench, input->ptx, &modules);
	for (int i = 0; i < TAKERS; i++)
		take_modules(bench, input->ptx, &modules, server);

	const double both = median(&modules.get) + median(&modules.local);

	printf("%-16s value of %6zu B: farm hit %4.0f us, GET %3.0f + local hit %3.0f", input->name,
	       modules.value_size, median(&modules.farm), median(&modules.get),
	       median(&modules.local));
	verdict_at_most(median(&modules.farm) / both, 2);
	printf("%-16s the floor: those, and %3.0f us to hash, decrypt and decompress    ", "",
	       median(&modules.extras));
	verdict_at_most((both + median(&modules.extras)) / both, 0);
}

/* A local hit, and then only the fetching and opening of its value. */
static void time_least_nvcc(const struct bench *bench, const char *name, const char *value_name,
			    redisContext *server, struct samples *samples)
{
	static struct samples part;
	const double start = now_us();

	part.count = 0;
	time_nvcc(bench, "jitctl", name, &part);

	struct blob *value = time_get(server, value_name, &part);

	time_extras(bytes_of(""), value_name, value, &part);
	sample(samples, start);
	blob_unref(value);
}

static void time_ccache(const struct bench *bench, const char *name, redisContext *server)
{
	static struct samples ours, least, command, theirs;

	host_use(0);
	freeReplyObject(redisCommand(server, "FLUSHALL"));
	time_nvcc(bench, "jitctl", name, &ours);
	sleep_ms(300);

	const char *value_name = run("%s -p %u keys 'jitd:1:v:*' | tr -d '\\n'",
				     server_program("cli"), server_port())
					 .out;

	time_compile(bench, name, "--std=c++17", &command);
	await_warm_headers();
	time_nvcc(bench, "ccache", name, &theirs);
	sleep_ms(300);
	host_use(1);
	ours.count = least.count = command.count = theirs.count = 0;

	const long long before = daemon_stat("farm_hits");

	for (int i = 0; i < ROUNDS; i++) {
		REQUIRE(run("jitctl gc --max-size 0").status == 0);
		time_nvcc(bench, "jitctl", name, &ours);
		time_nvcc(bench, "ccache", name, &theirs);
		time_compile(bench, name, "--std=c++17", &command);
		time_least_nvcc(bench, name, value_name, server, &least);
	}
	REQUIRE(daemon_stat("farm_hits") == before + 2LL * ROUNDS);
	print_row(name, "compile, against ccache (ms)", &command, &theirs, 3);
	print_row(name, "nvcc -c, against ccache (ms)", &ours, &theirs, 3);
	print_row(name, "its floor: local hit and GET", &least, &theirs, 0);
}

void bench_farm_hit(const struct bench *bench)
{
	static const char *const names[] = { "saxpy.cu", "attention.cu", "sort.cu", "spectrum.cu" };
	/* The last two are there with --ptx. */
	static const char *const modules[] = { "saxpy.ptx", "softmax.ptx", "rms_norm.ptx",
					       "gram.ptx", nullptr };

	for (size_t i = 0; i < COUNT(names); i++)
		write_file(names[i], read_file(data_path(names[i])));
	server_start("");
	for (unsigned host = 0; host < 2; host++)
		host_start(host, "up", format("--set share.trusted=%u", geteuid()));

	redisContext *server = redisConnect("127.0.0.1", (int)server_port());

	REQUIRE(server && !server->err && seal_start("farm.key", &(struct error){}) == 0);
	for (size_t i = 0; i < bench->input_count; i++)
		if (bench->only ? !is_left_out(bench, bench->inputs[i].name)
				: name_index(modules, bytes_of(bench->inputs[i].name)) >= 0)
			time_floor(bench, &bench->inputs[i], server);
	/* The caches distrust files that are new. */
	sleep_ms(2100);
	setenv("CCACHE_DIR", format("%s/ccache-farm", getenv("HOME")), 1);
	setenv("CCACHE_REMOTE_STORAGE", format("redis://127.0.0.1:%u", server_port()), 1);
	setenv("CCACHE_REMOTE_ONLY", "1", 1);
	for (size_t i = 0; i < COUNT(names); i++)
		if (!is_left_out(bench, names[i]))
			time_ccache(bench, names[i], server);
	redisFree(server);
	unsetenv("CCACHE_REMOTE_STORAGE");
	unsetenv("CCACHE_REMOTE_ONLY");
	hosts_end();
}

static void time_burst(const struct bench *bench, unsigned host, struct samples *samples)
{
	const struct bench own = on_host(bench, host);
	struct jitd_request requests[128];
	struct jitd_result *results[COUNT(requests)];

	for (size_t i = 0; i < COUNT(requests); i++)
		requests[i] = ptx_request(bench, unseen(input_named(bench, "sort.ptx")->ptx.data));

	const double start = now_us();

	REQUIRE(jitd_compile_batch(own.client, requests, COUNT(requests), -1, results) == JITD_OK);
	sample(samples, start);
	for (size_t i = 0; i < COUNT(requests); i++)
		jitd_result_free(results[i]);
	jitd_client_free(own.client);
}

void bench_farm_burst(const struct bench *bench)
{
	static struct samples farm, alone, whole;
	const unsigned share = bench->cores / 4;

	if (!share) {
		puts("left out: it needs 4 cores");
		return;
	}
	server_start("");
	/* The fifth has the cores of the first, and no farm. */
	for (unsigned host = 0; host < 5; host++) {
		setenv("HOST_PREFIX",
		       format("taskset -c %u-%u", host % 4 * share, (host % 4 + 1) * share - 1), 1);
		host_start(host, host < 4 ? "up" : "off",
			   format("--set jobs.workers=%u %s", share,
				  host < 4 ? "" : "--set farm.url= --set farm.key_file="));
	}
	unsetenv("HOST_PREFIX");
	host_start(5, "off", "--set farm.url= --set farm.key_file=");
	for (int i = 0; i < 7; i++) {
		time_burst(bench, 0, &farm);
		time_burst(bench, 5, &whole);
		time_burst(bench, 4, &alone);
	}
	print_row("sort.ptx", format("128 modules, %u cores a host", share), &farm, &alone, 3);
	print_row("sort.ptx", "the floor: one host, all cores", &whole, &alone, 0);
	hosts_end();
}

void bench_farm_away(const struct bench *bench)
{
	static struct samples misses[2], hits[2];
	const pid_t server = server_start("");

	host_start(0, "up", "--set farm.timeout=200ms");
	host_start(1, "off", "--set farm.url= --set farm.key_file=");
	kill(server, SIGSTOP);

	const struct bench hosts[] = { on_host(bench, 0), on_host(bench, 1) };

	for (int i = 0; i < 602; i++) {
		const struct jitd_request request =
			ptx_request(bench, unseen(input_named(bench, "saxpy.ptx")->ptx.data));
		const int side = (i + i / 2) % 2;

		time_request(&hosts[side], &request, JITD_CACHE_MISS, &misses[side]);
		time_request(&hosts[side], &request, JITD_CACHE_HIT, &hits[side]);
	}
	printf("%-12s %-30s %9.0f %9.0f", "saxpy.ptx", "a miss (us)", median(&misses[0]),
	       median(&misses[1]));
	verdict_at_most(median(&misses[0]) / median(&misses[1]), 1.05);
	printf("%-12s %-30s %9.0f %9.0f", "saxpy.ptx", "the hit after it (us)", median(&hits[0]),
	       median(&hits[1]));
	verdict_at_most(median(&hits[0]) / median(&hits[1]), 0);
	jitd_client_free(hosts[0].client);
	jitd_client_free(hosts[1].client);
	server_kill();
	hosts_end();
}
