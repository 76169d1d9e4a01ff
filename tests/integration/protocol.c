/* The socket, spoken directly. */
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "protocol/digest.h"
#include "tests/support/raw.h"
#include "tests/support/test.h"

static void send_by_digest(struct raw *raw, unsigned id, const char *source)
{
	const struct digest digest = digest_of(bytes_of(source));
	const struct digest_hex hex = digest_hex(&digest);

	raw_send(raw, format("{'id':%u,'method':'compile','params':{'source':{'sha256':'%s'},"
			     "'options':{'arch':80},'output':'attachment'}}",
			     id, hex.text));
}

static void answer_with(struct raw *raw, const char *source)
{
	const json_t *question = raw_receive(raw);

	ck_assert_str_eq(json_text(question, "method"), "source");
	raw_send(raw, format("{'id':%lld,'result':{'attachment':0},'attachments':[%zu]}",
			     json_int(question, "id"), strlen(source)));
	raw_send_bytes(raw, bytes_of(source));
}

START_TEST(jq_and_socat_are_a_whole_client)
{
	daemon_start("");
	assert_exit(run("jq -cRs '{jsonrpc:\"2.0\", id:1, method:\"compile\", params:{source:., "
			"language:\"ptx\", options:{gpu_name:\"sm_90\", opt_level:3}}}' %s | "
			"socat -t 60 - UNIX-CONNECT:$JITD_SOCKET | jq -r .result.output | base64 "
			"-d > raw.cubin",
			data_path("many.ptx")),
		    0);
	ck_assert_str_eq(
		json_text(jitctl(0, "compile %s --arch 9.0 -o cli.cubin", data_path("many.ptx")),
			  "cache"),
		"hit");
	assert_same_bytes(read_file("raw.cubin"), read_file("cli.cubin"));
	assert_has(run("printf '{\"id\":1,\"method\":\"hello\"}' | socat -t 60 - "
		       "UNIX-CONNECT:$JITD_SOCKET")
			   .out,
		   "\"protocol\":1");
}
END_TEST

START_TEST(bytes_are_asked_for_only_on_a_miss_and_are_checked)
{
	struct raw raw;

	daemon_start("");
	raw_open(&raw);
	send_by_digest(&raw, 1, numbered_ptx(1));
	answer_with(&raw, numbered_ptx(2));
	assert_has(error_of(raw_receive(&raw)), "does not have the digest");
	ck_assert_int_eq(daemon_stat("compiles"), 0);
	send_by_digest(&raw, 2, numbered_ptx(1));
	answer_with(&raw, numbered_ptx(1));
	ck_assert_str_eq(json_text(raw_result(&raw), "cache"), "miss");
	send_by_digest(&raw, 3, numbered_ptx(1));
	ck_assert_str_eq(json_text(raw_result(&raw), "cache"), "hit");
	ck_assert_ptr_nonnull(bytes_find(blob_bytes(raw.last->attachments[0]), ".text.k1"));

	send_by_digest(&raw, 4, numbered_ptx(4));
	ck_assert_str_eq(json_text(raw_receive(&raw), "method"), "source");
	shutdown(raw.fd, SHUT_WR);
	assert_has(error_of(raw_receive(&raw)), "cannot ask");
	ck_assert_ptr_null(raw_receive(&raw));
	raw_close(&raw);
}
END_TEST

START_TEST(a_fingerprint_is_explained_once)
{
	const struct digest digest = digest_of(bytes_of(numbered_ptx(1)));
	const struct digest_hex hex = digest_hex(&digest);
	struct raw raw;

	daemon_start("");
	raw_open(&raw);
	raw_compile(&raw, 1, numbered_ptx(1));
	raw_result(&raw);
	for (int known = 0; known < 2; known++) {
		raw_send(&raw, format("{'id':2,'method':'compile','params':{'source':{'umac':'%"
				      "032d'},'options':'arch=80'}}",
				      7));
		if (!known)
			raw_send(&raw, format("{'id':%lld,'result':{'sha256':'%s'}}",
					      json_int(raw_receive(&raw), "id"), hex.text));
		ck_assert_str_eq(json_text(raw_result(&raw), "cache"), "hit");
	}
	raw_close(&raw);
}
END_TEST

START_TEST(a_fingerprint_may_be_explained_unasked)
{
	const struct digest digest = digest_of(bytes_of(numbered_ptx(1)));
	const struct digest_hex hex = digest_hex(&digest);
	const char *const wrong[] = { "{}", format("{'umac':'7','sha256':'%s'}", hex.text),
				      format("{'umac':'%032d','sha256':7}", 7) };
	struct raw raw;

	daemon_start("");
	raw_open(&raw);
	raw_compile(&raw, 1, numbered_ptx(1));
	raw_result(&raw);
	raw_send(&raw, format("{'method':'fingerprint','params':{'umac':'%032d','sha256':'%s'}}", 7,
			      hex.text));
	for (size_t i = 0; i < COUNT(wrong); i++) {
		raw_send(&raw, format("{'id':2,'method':'fingerprint','params':%s}", wrong[i]));
		assert_has(json_text(json_object_get(raw_receive(&raw), "error"), "message"),
			   "hex digits");
	}
	raw_send(&raw, format("{'id':3,'method':'compile','params':{'source':{'umac':'%032d'},'"
			      "options':'arch=80'}}",
			      7));
	ck_assert_str_eq(json_text(raw_result(&raw), "cache"), "hit");
	raw_close(&raw);
}
END_TEST

START_TEST(a_client_that_never_sends_its_source_holds_up_nobody)
{
	struct raw silent;
	struct raw other;

	daemon_start("");
	raw_open(&silent);
	raw_open(&other);
	send_by_digest(&silent, 1, numbered_ptx(1));
	ck_assert_str_eq(json_text(raw_receive(&silent), "method"), "source");
	raw_compile(&other, 1, numbered_ptx(1));
	ck_assert_str_eq(json_text(raw_result(&other), "cache"), "miss");
	ck_assert_str_eq(json_text(raw_result(&silent), "cache"), "joined");
	raw_close(&silent);
	raw_close(&other);
}
END_TEST

START_TEST(replies_overtake_and_requests_can_be_cancelled)
{
	struct raw raw;

	daemon_start("--set jobs.workers=1");
	raw_open(&raw);
	raw_compile(&raw, 1, numbered_ptx(1));
	raw_result(&raw);

	const pid_t worker = freeze_worker();

	raw_compile(&raw, 2, numbered_ptx(2));
	raw_compile(&raw, 3, numbered_ptx(3));
	raw_compile(&raw, 4, numbered_ptx(4));
	raw_compile(&raw, 5, numbered_ptx(1));
	ck_assert_int_eq(json_int(raw_receive(&raw), "id"), 5);
	EVENTUALLY(json_int(daemon_status(), "queued") == 2);
	for (int id = 3; id >= 2; id--) {
		raw_send(&raw, format("{'method':'cancel','params':{'id':%d}}", id));

		const json_t *reply = raw_receive(&raw);

		ck_assert_int_eq(json_int(reply, "id"), id);
		assert_has(error_of(reply), "cancelled");
	}
	ck_assert_int_eq(json_int(raw_receive(&raw), "id"), 4);
	EVENTUALLY(kill(worker, 0) < 0);
	ck_assert_int_eq(daemon_stat("compiles"), 4);
	raw_send(&raw, "{'id':9,'method':'cancel','params':{'id':2}}");
	ck_assert(json_denies(raw_result(&raw), "cancelled"));
	raw_close(&raw);
}
END_TEST

START_TEST(bad_messages_are_named_and_the_connection_goes_on)
{
	static const struct {
		const char *line;
		int code;
		const char *cause;
	} cases[] = {
		{ "{'id':1,'method':'compile'", -32700, "not valid JSON" },
		{ "compile this", -32700, "column" },
		{ "{'id':1,'method':'compile','params':{'source':nope}}", -32700, "nope" },
		{ "{'id':1,'method':'compile','params':{'source':'\xFF'}}", -32700, "0xff" },
		{ "[{'id':1,'method':'hello'}]", -32600, "one JSON object" },
		{ "{'id':{},'method':'hello'}", -32600, "an id must be" },
		{ "{'id':01,'method':'hello'}", -32600, "an id must be" },
		{ "{'id':1}", -32600, "no method" },
		{ "{'id':1,'method':'compiel'}", -32601, "one of compile," },
		{ "{'id':1,'method':'compile','params':[1]}", -32602, "must be an object" },
		{ "{'id':1,'method':'compile'}", -32602, "no source" },
		{ "{'id':1,'method':'compile','params':{'source':'x','option':''}}", -32602,
		  "not 'option'" },
		{ "{'id':1,'method':'compile','params':{'source':'x','name':7}}", -32602,
		  "name must be" },
		{ "{'id':1,'method':'compile','params':{'source':7}}", -32602, "a source must be" },
		{ "{'id':1,'method':'compile','params':{'source':{'attachment':0}}}", -32602,
		  "a source must be" },
		{ "{'id':1,'method':'compile','params':{'source':{'sha256':'ab'}}}", -32602,
		  "64 hex digits" },
		{ "{'id':1,'method':'compile','params':{'source':'x','language':'c'}}", -32602,
		  "language must be" },
		{ "{'id':1,'method':'compile','params':{'source':'x','options':{'fmadd':1}}}",
		  -32602, "nearest is 'fmad'" },
		{ "{'id':1,'method':'compile','params':{'source':'x','options':['-optf','/etc/"
		  "passwd']}}",
		  -32602, "opens no file" },
		{ "{'id':1,'method':'hello','params':{'protocol':2}}", -32602, "protocol 1" },
	};
	struct raw raw;

	daemon_start("");
	raw_open(&raw);
	for (size_t i = 0; i < COUNT(cases); i++) {
		raw_send(&raw, cases[i].line);

		const json_t *reply = raw_receive(&raw);

		assert_has(error_of(reply), cases[i].cause);
		ck_assert_int_eq(json_int(json_object_get(reply, "error"), "code"), cases[i].code);
	}
	raw_compile(&raw, 1, numbered_ptx(1));
	ck_assert(json_flag(raw_result(&raw), "ok"));
	raw_close(&raw);
}
END_TEST

START_TEST(input_past_a_limit_is_refused_before_it_is_read)
{
	const char *const cases[][2] = {
		{ format("%5000s", "{"), "limits.message" },
		{ "{'id':1,'method':'compile','attachments':[99999999999]}", "limits.request" },
		{ "{'id':1,'method':'compile','attachments':[-1]}", "whole number" },
	};

	daemon_start("--set limits.message=4K --set limits.request=64K");
	for (size_t i = 0; i < COUNT(cases); i++) {
		struct raw raw;

		raw_open(&raw);
		raw_send(&raw, cases[i][0]);
		assert_has(error_of(raw_receive(&raw)), cases[i][1]);
		ck_assert_ptr_null(raw_receive(&raw));
		raw_close(&raw);
	}
	assert_has(error_of(jitctl(75, "compile %s", data_path("many.ptx"))), "limits.request");
	assert_has(error_of(jitctl(75, "compile %s --options '%5000s'", data_path("saxpy.ptx"),
				   "fmad")),
		   "limits.message");
	jitctl(0, "compile %s", data_path("saxpy.ptx"));
}
END_TEST

START_TEST(only_the_owner_may_stop_the_daemon)
{
	struct raw raw;

	daemon_start("");
	ck_assert(chmod(".", 0755) == 0 && chmod("jitd.sock", 0666) == 0 && seteuid(65534) == 0);
	raw_open(&raw);
	ck_assert_int_eq(seteuid(0), 0);
	raw_send(&raw, "{'id':1,'method':'stop'}");
	assert_has(error_of(raw_receive(&raw)), "only root and the daemon's owner");

	/* This would hang if another user's worker took the job. */
	freeze_worker();
	raw_compile(&raw, 2, numbered_ptx(1));
	ck_assert_str_eq(json_text(raw_result(&raw), "cache"), "miss");
	raw_close(&raw);
}
END_TEST

const char *add_tests(TCase *tests)
{
	tcase_add_test(tests, jq_and_socat_are_a_whole_client);
	tcase_add_test(tests, bytes_are_asked_for_only_on_a_miss_and_are_checked);
	tcase_add_test(tests, a_fingerprint_is_explained_once);
	tcase_add_test(tests, a_fingerprint_may_be_explained_unasked);
	tcase_add_test(tests, a_client_that_never_sends_its_source_holds_up_nobody);
	tcase_add_test(tests, replies_overtake_and_requests_can_be_cancelled);
	tcase_add_test(tests, bad_messages_are_named_and_the_connection_goes_on);
	tcase_add_test(tests, input_past_a_limit_is_refused_before_it_is_read);
	if (geteuid() == 0)
		tcase_add_test(tests, only_the_owner_may_stop_the_daemon);
	return nullptr;
}
