/* A stream gives the same messages in pieces of any size. */
#include "protocol/digest.h"
#include "protocol/facts.h"
#include "protocol/reader.h"
#include "protocol/span.h"
#include "tests/fuzz/fuzz.h"

static void take(struct message *message, struct hasher *hasher)
{
	struct span_walk walk = span_walk(message->result, '{');
	struct text text = {};
	struct error err;
	struct fact fact;

	hasher_add(hasher, "line", blob_bytes(message->line));
	for (size_t i = 0; i < message->attachment_count; i++)
		hasher_add(hasher, "attachment", blob_bytes(message->attachments[i]));
	for (struct bytes name, value; span_next(&walk, &name, &value);) {
		span_string(value, &text);
		fact_parse(value, &fact);
	}
	message_error(message, &err);
	text_fini(&text);
	message_free(message);
}

static struct digest read_in_pieces(struct bytes stream, size_t piece)
{
	struct message *message;
	struct reader reader;
	struct hasher hasher;
	struct error err;
	int status = 0;

	reader_init(&reader, 2000, 20000);
	hasher_init(&hasher);
	while (stream.size && status == 0) {
		const struct iovec space = reader_space(&reader);
		size_t count = piece < stream.size ? piece : stream.size;

		count = count < space.iov_len ? count : space.iov_len;
		memcpy(space.iov_base, stream.data, count);
		reader_filled(&reader, count);
		stream = bytes_after(stream, count);
		while ((status = reader_next(&reader, &message, &err)) > 0)
			take(message, &hasher);
	}
	reader_fini(&reader);
	return hasher_finish(&hasher);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct bytes stream = { (const char *)data, size };
	const struct digest whole = read_in_pieces(stream, SIZE_MAX);
	const struct digest pieces = read_in_pieces(stream, 1 + size % 13);

	EXPECT(digest_equal(&whole, &pieces));
	return 0;
}
