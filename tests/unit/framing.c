/* Messages, JSON spans and JSON text, with jansson as the judge. */
#include <stdlib.h>

#include "protocol/arch.h"
#include "protocol/facts.h"
#include "protocol/reader.h"
#include "tests/support/test.h"

static struct bytes random_bytes(size_t size, const char *alphabet)
{
	char *data = (char *)format("%*s", (int)size, "");

	for (size_t i = 0; i < size; i++)
		data[i] =
			(char)(alphabet ? (unsigned)
						  alphabet[random_below((unsigned)strlen(alphabet))]
					: random_below(256));
	return (struct bytes){ data, size };
}

/* Hands the reader a piece of the stream, of random size. */
static void feed(struct reader *reader, struct bytes *stream)
{
	struct iovec space = reader_space(reader);
	size_t count = 1 + random_below(random_below(2) ? 7 : 70000);

	count = count < space.iov_len ? count : space.iov_len;
	count = count < stream->size ? count : stream->size;
	ck_assert_uint_gt(count, 0);
	memcpy(space.iov_base, stream->data, count);
	reader_filled(reader, count);
	*stream = bytes_after(*stream, count);
}

START_TEST(messages_survive_any_split)
{
	struct slice sent[40][3];
	struct text stream = {};
	struct reader reader;
	struct error err;

	random_seed((uint64_t)_i);
	for (size_t i = 0; i < COUNT(sent); i++) {
		struct text line = {};

		for (size_t j = 0; j < i % 4; j++)
			sent[i][j].bytes =
				random_bytes(random_below(random_below(2) ? 3 : 50000), nullptr);
		message_begin_request(&line, i + 1, "m");
		text_add_json(&line,
			      random_bytes(random_below(i % 9 ? 40 : 90000), "a\"\\{}[],:\n"));
		message_end(&line, sent[i], i % 4);
		text_add_bytes(&stream, text_bytes(&line));
		for (size_t j = 0; j < i % 4; j++)
			text_add_bytes(&stream, sent[i][j].bytes);
		text_add(&stream, i % 5 ? "" : " \r\n");
		text_fini(&line);
	}

	struct bytes rest = text_bytes(&stream);

	reader_init(&reader, SIZE_MAX, SIZE_MAX);
	for (size_t i = 0; i < COUNT(sent); i++) {
		struct message *message = nullptr;

		while (reader_next(&reader, &message, &err) == 0)
			feed(&reader, &rest);
		REQUIRE(message && !message->broken &&
			bytes_are(message->id, format("%zu", i + 1)));
		ck_assert_uint_eq(message->attachment_count, i % 4);
		for (size_t j = 0; j < i % 4; j++)
			assert_same_bytes(blob_bytes(message->attachments[j]), sent[i][j].bytes);
		message_free(message);
	}
	reader_fini(&reader);
	text_fini(&stream);
}
END_TEST

static json_t *random_json(int depth)
{
	unsigned kind = depth == 0 ? 0 : random_below(depth > 3 ? 3 : 5) + (depth > 3 ? 2 : 0);
	json_t *json = kind == 0 ? json_object() : kind == 1 ? json_array() : nullptr;

	if (!json)
		return kind == 2 ? json_integer(random_below(99))
				 : json_string(random_bytes(random_below(6), "a\"\\{}[],: ").data);
	for (unsigned i = random_below(5); i > 0; i--) {
		if (kind == 0)
			json_object_set_new(json, format("k%u", i), random_json(depth + 1));
		else
			json_array_append_new(json, random_json(depth + 1));
	}
	return json;
}

START_TEST(spans_agree_with_jansson)
{
	random_seed(1);
	for (int round = 0; round < 500; round++) {
		json_t *object = keep_json(random_json(0));
		char *text = json_dumps(object, round % 2 ? JSON_COMPACT : JSON_INDENT(1));
		struct span_walk walk = span_walk(bytes_of(text), '{');
		size_t count = 0;

		for (struct bytes name = {}, value; span_next(&walk, &name, &value); count++)
			ck_assert(json_equal(keep_json(span_parse(value, nullptr)),
					     json_object_getn(object, name.data, name.size)));
		ck_assert(!walk.broken);
		ck_assert_uint_eq(count, json_object_size(object));

		walk = span_walk((struct bytes){ text, random_below((unsigned)strlen(text)) }, '{');
		for (struct bytes name, value; span_next(&walk, &name, &value);)
			continue;
		ck_assert(walk.broken);
		free(text);
	}
}
END_TEST

START_TEST(any_bytes_become_valid_json)
{
	random_seed(2);
	for (int round = 0; round < 5000; round++) {
		struct bytes raw = random_bytes(
			random_below(round % 4 < 2 ? 6 : 50),
			round % 4 == 1   ? nullptr
			: round % 4 == 3 ? "abcdefghijklmnopqrstuvwxyz \"\\\n\x7F\x1F\x80"
					 : "a\xC3\xA9\xE0\xED\xA0\x80\xF0\xF4\x90");
		json_t *exact = json_stringn(raw.data, raw.size);
		struct text text = {};

		text_add_json(&text, raw);

		const json_t *back = parse(text_string(&text));

		ck_assert_int_eq(is_utf8(raw), exact != nullptr);
		ck_assert_int_eq(json_equal(back, exact), exact != nullptr);
		json_decref(exact);
		text_fini(&text);
	}
}
END_TEST

START_TEST(strings_are_read_as_jansson_reads_them)
{
	random_seed(3);
	for (int round = 0; round < 5000; round++) {
		const struct bytes raw = random_bytes(
			random_below(300), round % 2   ? "\\\n\t\"/n"
					   : round % 4 ? "abcdefghijklmnopqrstuvwxyz0123456789\n\\"
						       : "abcdefghijklmnopqrstuvwxyz\n\1");
		char *json =
			json_dumps(keep_json(json_stringn(raw.data, raw.size)), JSON_ENCODE_ANY);
		struct blob *exact = blob_copy(bytes_of(json));
		struct text text = {};

		ck_assert(span_string(blob_bytes(exact), &text));
		assert_same_bytes(text_bytes(&text), raw);
		text_fini(&text);
		blob_unref(exact);
		free(json);
	}
}
END_TEST

START_TEST(requests_are_parsed_or_refused_as_by_jansson)
{
	static const char changes[] = "\"\\{}[],: \t\x01\xC3u0";

	random_seed(4);
	for (int round = 0; round < 20000; round++) {
		const struct bytes raw = random_bytes(random_below(round % 5 < 3 ? 20 : 700),
						      round % 8 ? "abcdefgh \n\"\\" : "abc\1");
		json_t *sound = keep_json(json_pack("{s:s#, s:[{s:{s:s#}}, i], s:b}", "source",
						    raw.data, (int)raw.size, "inputs", "headers",
						    round % 3 ? "a\"\xC3\xA9.h" : "", raw.data,
						    (int)raw.size, 7, "load", 1));
		char *json = json_dumps(sound, 0);
		const size_t size = strlen(json);

		/* Most of the structure is at the two ends. */
		if (round % 4)
			json[round % 4 == 1   ? random_below(size)
			     : round % 4 == 2 ? random_below(14)
					      : size - 1 - random_below(30)] =
				changes[random_below(sizeof(changes) - 1)];

		json_t *ours = span_parse_sources(bytes_of(json), nullptr);
		json_t *theirs = span_parse(bytes_of(json), nullptr);

		ck_assert_msg(ours ? json_equal(ours, theirs) : !theirs, "differs on %s", json);
		ck_assert(ours || round % 4);
		json_decref(ours);
		json_decref(theirs);
		free(json);
	}
}
END_TEST

START_TEST(numbers_are_written_as_printf_writes_them)
{
	for (uint64_t number = 0; number < UINT64_MAX / 2; number += number / 7 + 1) {
		struct text text = {};

		text_add_number(&text, number);
		text_add(&text, " ");
		text_add_number(&text, ~number);
		ck_assert_str_eq(text_string(&text), format("%lu %lu", number, ~number));
		text_fini(&text);
	}
}
END_TEST

START_TEST(stamps_are_read_whole_or_refused)
{
	static const char *const refused[] = { "\"1:2:3:4\"",
					       "\"1:2:3:4:\"",
					       "\"1:2::4:5\"",
					       "\"1:2:3:4:5x\"",
					       "\"1:2:3:4:5:6\"",
					       "\"1:-2:3:4:5\"",
					       "\"1:2:3:4:18446744073709551616\"",
					       "\"1:2:3:4:184467440737095516150\"" };
	struct fact fact;

	for (size_t i = 0; i < COUNT(refused); i++)
		ck_assert_msg(!fact_parse(bytes_of(refused[i]), &fact), "%s", refused[i]);
	ck_assert(fact_parse(bytes_of("\"1:20:300:0:18446744073709551615\""), &fact));
	ck_assert(stamps_equal(&fact.stamp, &(struct stamp){ 1, 20, 300, 0, UINT64_MAX }));
	ck_assert(!fact.has_digest);
}
END_TEST

START_TEST(limits_hold_at_their_edge)
{
	static const char line[] = "{\"attachments\":[10]}";
	struct message *message = nullptr;
	struct error err;

	ck_assert_int_eq(message_new(bytes_of(line), strlen(line) + 10, &message, &err), 0);
	message_free(message);
	ck_assert_int_eq(message_new(bytes_of(line), strlen(line) + 9, &message, &err), -1);
	assert_has(err.message, "limits.request");
	message_free(message);
	ck_assert_int_eq(message_new(bytes_of("{\"attachments\":[18446744073709551615]}"), 100,
				     &message, &err),
			 -1);
	ck_assert_int_eq(err.status, JITD_LIMIT);
	message_free(message);
}
END_TEST

START_TEST(targets_are_found_and_matched)
{
	struct arch target = ptx_target(bytes_of("\xEF\xBB\xBF// .target sm_50\r\n/* .target sm_60 "
						 "*/.version 8.0\r\n.target\tsm_90a, debug"));

	ck_assert_uint_eq(target.number, 90);
	ck_assert_int_eq(target.suffix, 'a');
	ck_assert_uint_eq(ptx_target(bytes_of("int main() { return a / b; }")).number, 0);
	ck_assert(arch_runs_on((struct arch){ 80, 0 }, 89));
	ck_assert(arch_runs_on((struct arch){ 100, 'f' }, 103));
	ck_assert(!arch_runs_on((struct arch){ 100, 'a' }, 103));
	ck_assert(!arch_runs_on((struct arch){ 86, 0 }, 80));
	ck_assert(!arch_runs_on((struct arch){ 80, 0 }, 90));
}
END_TEST

const char *add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, messages_survive_any_split, 0, 4);
	tcase_add_test(tests, spans_agree_with_jansson);
	tcase_add_test(tests, any_bytes_become_valid_json);
	tcase_add_test(tests, strings_are_read_as_jansson_reads_them);
	tcase_add_test(tests, requests_are_parsed_or_refused_as_by_jansson);
	tcase_add_test(tests, numbers_are_written_as_printf_writes_them);
	tcase_add_test(tests, stamps_are_read_whole_or_refused);
	tcase_add_test(tests, limits_hold_at_their_edge);
	tcase_add_test(tests, targets_are_found_and_matched);
	return nullptr;
}
