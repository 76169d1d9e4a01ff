/* Client-run jobs, through libjitd and the protocol. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "include/jitd.h"
#include "tests/support/raw.h"
#include "tests/support/tree.h"

struct copier {
	int runs, status;
	const char *meanwhile;
};

/* A tool that copies near.txt, or else far.txt. */
static int copy(struct jitd_claim *claim, void *context)
{
	struct copier *copier = context;

	jitd_claim_read(claim, "near.txt");
	jitd_claim_read(claim, "far.txt");

	const struct bytes text = read_file(access("near.txt", F_OK) == 0 ? "near.txt" : "far.txt");

	jitd_claim_output(claim, "empty", "", 0);
	jitd_claim_output(claim, "copy", text.data, text.size);
	jitd_claim_renew(claim);
	if (copier->meanwhile)
		put("far.txt", copier->meanwhile);
	copier->runs++;
	return copier->status;
}

static void expect(struct copier *copier, enum jitd_status status, const char *text, int runs)
{
	struct jitd_client *client = jitd_client_new(nullptr);
	struct jitd_job job = JITD_JOB_INIT;
	struct bytes output;

	job.tool = "copy";
	job.run = copy;
	job.context = copier;

	struct jitd_result *result = jitd_run_job(client, &job, -1);

	ck_assert_int_eq(jitd_result_status(result), status);
	output.data = jitd_result_named_output(result, "copy", &output.size);
	if (text)
		assert_same_bytes(output, bytes_of(text));
	ck_assert_ptr_null(jitd_result_named_output(result, "other", nullptr));
	ck_assert_int_eq(copier->runs, runs);
	jitd_result_free(result);
	jitd_client_free(client);
}

START_TEST(a_job_runs_only_when_its_files_differ)
{
	struct copier copier = {};

	daemon_start("");
	put("far.txt", "one");
	expect(&copier, JITD_OK, "one", 1);
	expect(&copier, JITD_OK, "one", 1);
	put("near.txt", "two");
	expect(&copier, JITD_OK, "two", 2);
	unlink("near.txt");
	daemon_stop();
	daemon_start("--set limits.request=4K");
	expect(&copier, JITD_OK, "one", 2);

	/* Neither a run whose input changed under it, nor a failure, is stored. */
	put("far.txt", "three");
	copier.meanwhile = "four";
	expect(&copier, JITD_OK, "three", 3);
	copier = (struct copier){ .status = 1 };
	expect(&copier, JITD_FAILED, "four", 1);
	copier.status = 0;
	expect(&copier, JITD_OK, "four", 2);
	put("far.txt", padding());
	expect(&copier, JITD_LIMIT, nullptr, 3);
}
END_TEST

static void claim(struct raw *raw, unsigned key)
{
	raw_open(raw);
	raw_send(raw, format("{'id':1,'method':'claim','params':{'tool':'t','key':'%064u'}}", key));
}

static void await_run(struct raw *raw)
{
	ck_assert_str_eq(json_text(raw_receive(raw), "method"), "run");
}

static void publish(struct raw *raw, const char *members)
{
	raw_send(raw, format("{'id':1,'attachments':[2],'result':{%s}}", members));
	raw_send_bytes(raw, bytes_of("hi"));
}

START_TEST(a_claim_takes_a_slot_and_ends_with_its_connection)
{
	struct raw raws[3];

	daemon_start("--set jobs.workers=1");
	claim(&raws[0], 1);
	await_run(&raws[0]);
	claim(&raws[1], 1);
	claim(&raws[2], 2);
	EVENTUALLY(json_int(daemon_status(), "queued") == 1);
	raw_close(&raws[0]);
	await_run(&raws[2]);
	publish(&raws[2], "'ok':true,'store':true,'outputs':{'a':3},'files':{}");
	assert_has(error_of(raw_receive(&raws[2])), "must add up");
	await_run(&raws[1]);
	publish(&raws[1], "'ok':true,'store':true,'outputs':{'a':2},'files':{'gone':null}");
	ck_assert_str_eq(json_text(raw_result(&raws[1]), "cache"), "miss");
	raw_close(&raws[1]);
	raw_close(&raws[2]);
}
END_TEST

START_TEST(after_a_failure_all_who_waited_run_at_once)
{
	struct raw raws[3];

	daemon_start("--set jobs.workers=2");
	for (int i = 0; i < 3; i++) {
		claim(&raws[i], 1);
		if (!i)
			await_run(&raws[i]);
	}
	EVENTUALLY(daemon_stat("requests") == 3);
	publish(&raws[0], "'ok':false,'outputs':{'a':2},'files':{}");
	ck_assert(json_denies(raw_result(&raws[0]), "ok"));
	await_run(&raws[1]);
	await_run(&raws[2]);
	for (int i = 0; i < 3; i++)
		raw_close(&raws[i]);
}
END_TEST

START_TEST(results_reach_other_users_only_from_trusted_ones)
{
	static const struct {
		const char *trusted;
		unsigned user;
		long long hits;
	} calls[] = { { "nobody", 61001, 0 }, { "nobody", 61001, 1 }, { "nobody", 61002, 0 },
		      { "nobody", 0, 0 },     { "61004", 61003, 0 },  { "61004,61002", 61005, 1 },
		      { "root", 61006, 1 },   { "", 61005, 0 } };

	if (!invite_users())
		return;
	put("k.cu", "__global__ void k() {}\n");
	for (size_t i = 0; i < COUNT(calls); i++) {
		daemon_start(format("--set share.trusted=%s", calls[i].trusted));
		assert_exit(run("%s JITD_STRICT=1 jitd-nvcc -ptx k.cu && rm k.ptx",
				as_user(calls[i].user)),
			    0);
		ck_assert_msg(daemon_stat("hits") == calls[i].hits, "call %zu", i);
		daemon_stop();
	}
	assert_has(run("jitd --set share.trusted=no-such-user").err,
		   "there is no user 'no-such-user'");
}
END_TEST

constexpr int COMMON_FILES = 400;
constexpr int CALLERS = 6;
constexpr int ROUNDS = 40;

static int copy_among_many(struct jitd_claim *claim, void *context)
{
	for (unsigned i = 0; i < COMMON_FILES; i++)
		jitd_claim_read(claim, format("../common/%u", i));
	return copy(claim, context);
}

/* Counts the wrong answers. Every fourth call may be given up in the middle. */
static int call_and_edit(unsigned caller)
{
	struct jitd_client *client = jitd_client_new(nullptr);
	struct jitd_job job = JITD_JOB_INIT;
	int wrong = chdir(format("caller%u", caller)) != 0;

	job.tool = "copy";
	job.run = copy_among_many;
	job.context = &(struct copier){};
	random_seed(caller);
	for (int round = 0; round < ROUNDS; round++) {
		const char *text = format("%u", random_below(3));
		struct bytes output;

		put("far.txt", text);

		struct jitd_result *result = jitd_run_job(client, &job, round % 4 == 3 ? 1 : -1);

		output.data = jitd_result_named_output(result, "copy", &output.size);
		wrong += jitd_result_status(result) != JITD_TIMEOUT && !bytes_are(output, text);
		jitd_result_free(result);
	}
	jitd_client_free(client);
	return wrong;
}

/* The daemon then compares their manifests on several threads. */
START_TEST(callers_at_once_each_get_what_their_own_files_give)
{
	pid_t callers[CALLERS];

	for (unsigned i = 0; i < COMMON_FILES; i++)
		put(format("common/%u", i), format("%u", i));
	let_stamps_settle();
	daemon_start("");
	for (unsigned i = 0; i < CALLERS; i++) {
		put(format("caller%u/far.txt", i), "");
		if ((callers[i] = fork()) == 0)
			_exit(call_and_edit(i));
	}
	for (unsigned i = 0; i < CALLERS; i++) {
		int status = -1;

		waitpid(callers[i], &status, 0);
		ck_assert_int_eq(status, 0);
	}
	ck_assert_int_gt(daemon_stat("hits"), CALLERS * ROUNDS / 2);
	daemon_stop();
}
END_TEST

const char *add_tests(TCase *tests)
{
	tcase_add_test(tests, callers_at_once_each_get_what_their_own_files_give);
	tcase_add_test(tests, a_job_runs_only_when_its_files_differ);
	tcase_add_test(tests, a_claim_takes_a_slot_and_ends_with_its_connection);
	tcase_add_test(tests, after_a_failure_all_who_waited_run_at_once);
	tcase_add_test(tests, results_reach_other_users_only_from_trusted_ones);
	return nullptr;
}
