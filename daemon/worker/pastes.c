#include "daemon/worker/pastes.h"

#include <stdlib.h>
#include <uthash.h>
#include <utlist.h>

#include "daemon/worker/tokens.h"
#include "protocol/includes.h"

enum {
	DEEPEST = 200 /* of macros within macros; beyond it, any may paste */
};

struct definition {
	struct bytes body;
	enum {
		UNKNOWN,
		PLAIN,
		PASTING
	} kind;                  /* of the name */
	struct definition *next; /* with the same name */
	UT_hash_handle hh;
};

static bool index_definitions(struct pastes *pastes)
{
	struct bytes rest = pastes->definitions;
	size_t count = 1;

	for (struct bytes each; bytes_split(&rest, '\0', &each);)
		count++;

	struct definition *room = pastes->all = calloc(count, sizeof(*room));

	rest = pastes->definitions;
	for (struct bytes each; room && bytes_split(&rest, '\0', &each); room++) {
		const struct bytes name = word_at(each);
		struct definition *first;

		room->body = bytes_after(each, name.size);
		HASH_FIND(hh, pastes->by_name, name.data, name.size, first);
		if (first)
			LL_PREPEND(first->next, room);
		else
			HASH_ADD_KEYPTR(hh, pastes->by_name, name.data, name.size, room);
	}
	return pastes->all;
}

static bool may_paste(struct pastes *pastes, struct bytes word, unsigned depth);

static bool body_may_paste(struct pastes *pastes, struct bytes body, unsigned depth)
{
	if (depth > DEEPEST || bytes_find(body, "##") || bytes_find(body, "%:%:") ||
	    bytes_find(body, "?\?="))
		return true;
	for (struct bytes word; word_next(&body, &word);)
		if (may_paste(pastes, word, depth + 1))
			return true;
	return false;
}

/* A macro that leads back to itself counts as pasting, so that each is looked at once. */
static bool may_paste(struct pastes *pastes, struct bytes word, unsigned depth)
{
	struct definition *first;

	HASH_FIND(hh, pastes->by_name, word.data, word.size, first);
	if (!first || first->kind != UNKNOWN)
		return first && first->kind == PASTING;
	first->kind = PASTING;
	for (const struct definition *each = first; each; each = each->next)
		if (body_may_paste(pastes, each->body, depth))
			return true;
	first->kind = PLAIN;
	return false;
}

static void add_pieces(struct pastes *pastes, struct bytes text)
{
	for (struct bytes token; token_next(&text, &token);)
		if (is_word_character(*token.data))
			words_add(&pastes->pieces, token);
}

/* A call is a word with the parentheses that follow it. */
void pastes_read(struct pastes *pastes, struct bytes text)
{
	const char *call = text.data;
	bool is_unclear = false; /* where a call ends */
	bool any_pastes = false;
	bool call_pastes = false;
	size_t depth = 0;

	if (tokens_span_lines(text)) {
		for (struct bytes word; word_next(&text, &word);)
			words_add(&pastes->pieces, word);
		return;
	}
	pastes->pieces.failed |= !pastes->all && !index_definitions(pastes);
	for (struct bytes rest = text, token; token_next(&rest, &token);) {
		if (!depth && *token.data != '(') {
			if (call_pastes)
				add_pieces(pastes, bytes_between(call, token.data));
			call = token.data;
			call_pastes = false;
		}
		call_pastes |= is_word_character(*token.data) && may_paste(pastes, token, 0);
		any_pastes |= call_pastes;
		is_unclear |=
			depth ? strchr("#%?", *token.data) && may_start_directive(text, token.data)
			      : *token.data == ')';
		depth += *token.data == '(';
		depth -= depth && *token.data == ')';
	}
	if (is_unclear ? any_pastes : call_pastes)
		add_pieces(pastes, is_unclear ? text : bytes_between(call, text.data + text.size));
}

bool pastes_may_build(struct pastes *pastes, struct bytes names)
{
	if (pastes->pieces.count && !pastes->is_followed)
		pastes->pieces.failed |= !includes_follow(&pastes->pieces, pastes->definitions);
	pastes->is_followed = true;
	for (struct bytes name; word_next(&names, &name);)
		if (words_join_to(&pastes->pieces, name))
			return true;
	return false;
}

void pastes_fini(struct pastes *pastes)
{
	HASH_CLEAR(hh, pastes->by_name);
	free(pastes->all);
	words_fini(&pastes->pieces);
}
