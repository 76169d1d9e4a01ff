#include "client/lib/claim.h"

#include "client/lib/client.h"
#include "client/lib/result.h"
#include "protocol/io.h"

void claim_write_params(const struct client_job *job, struct text *out)
{
	text_add_string_member(out, "tool", job->tool);
	text_add_digest_member(out, "key", &job->key);
	if (job->lease_ms)
		text_add_number_member(out, "lease_ms", job->lease_ms);
	if (job->no_echo)
		text_add(out, ",\"echo\":false");
}

void claim_add_fact(struct jitd_claim *claim, const char *name, const struct fact *fact)
{
	claim->is_unsound |= !is_utf8(bytes_of(name));
	text_add_key(&claim->facts, name);
	fact_write(fact, &claim->facts);
}

void jitd_claim_read(struct jitd_claim *claim, const char *path)
{
	const struct fact fact = fact_of(path, false);

	if (!json_object_get(claim->read, path))
		claim->is_unsound |= json_object_set_new(claim->read, path,
							 json_stringn_nocheck((const char *)&fact,
									      sizeof(fact))) < 0;
}

void jitd_claim_output(struct jitd_claim *claim, const char *name, const void *data, size_t size)
{
	text_add_number_member(&claim->index, name, size);
	text_add_bytes(&claim->outputs, (struct bytes){ data, size });
}

void jitd_claim_renew(struct jitd_claim *claim)
{
	if (clock_us() - claim->renewed_us < RENEW_MS * 1000 / 2)
		return;
	claim->renewed_us = clock_us();
	wire_knock(claim->wire);
}

/* A file that is no longer what it was before the tool read it may have been read either way. */
static void check_reads(struct jitd_claim *claim)
{
	const char *path;
	json_t *saved;

	json_object_foreach(claim->read, path, saved) {
		struct fact before;

		memcpy(&before, json_string_value(saved), sizeof(before));

		const struct fact now = fact_of(path, before.has_digest);

		claim->is_unsound |=
			before.kind != now.kind ||
			(before.has_digest ? !digest_equal(&before.digest, &now.digest)
					   : now.kind == FACT_FILE &&
						     !stamps_equal(&before.stamp, &now.stamp));
		claim_add_fact(claim, path, &now);
	}
}

int claim_answer(const struct client_job *job, struct wire *wire, const struct message *question,
		 struct text *line, struct text *outputs, struct error *err)
{
	struct jitd_claim claim = { .wire = wire, .renewed_us = clock_us(), .read = json_object() };
	const bool ok = job->run(&claim, job->context) == 0;
	uint64_t max_size = 0;
	int result = 0;

	check_reads(&claim);
	span_number(span_member(question->params, "max_size"), &max_size);
	text_add(line, "{");
	text_add_bool_member(line, "ok", ok);
	text_add_bool_member(line, "store", !claim.is_unsound);
	text_format(line, ",\"outputs\":{%s},\"files\":{%s}}", text_string(&claim.index),
		    text_string(&claim.facts));
	if (claim.index.failed || claim.facts.failed || claim.outputs.failed)
		result = FAIL_NO_MEMORY(err);
	else if (claim.outputs.size + line->size + 64 > max_size)
		result = FAIL(err, JITD_LIMIT,
			      "the job's outputs are larger than limits.request (%lu bytes)",
			      max_size);
	*outputs = claim.outputs;
	text_fini(&claim.facts);
	text_fini(&claim.index);
	json_decref(claim.read);
	return result;
}

struct jitd_result *jitd_run_job(struct jitd_client *client, const struct jitd_job *job,
				 int timeout_ms)
{
	struct error err;

	if (job->size < sizeof(*job) || !job->tool || !job->run) {
		error_set(&err, JITD_INVALID,
			  "the job did not start from JITD_JOB_INIT, or lacks its tool or its run");
		return result_from_error(&err);
	}

	const struct client_job own = {
		job->tool, digest_of((struct bytes){ job->key ? job->key : "", job->key_size }),
		.lease_ms = job->lease_ms, .run = job->run, .context = job->context
	};
	struct session *session = client_borrow(client);

	if (!session)
		return nullptr;

	struct jitd_result *result =
		session_call(session, &(struct call_spec){ "claim", .job = &own },
			     timeout_ms < 0 ? 0 : clock_us() + (uint64_t)timeout_ms * 1000);

	client_give_back(client, session);
	return result;
}

const void *jitd_result_named_output(const struct jitd_result *result, const char *name,
				     size_t *size)
{
	const struct bytes output = result_named_output(result, name);

	if (size)
		*size = output.size;
	return output.data;
}
