#include "daemon/worker/pastes.h"

#include <stdlib.h>
#include <uthash.h>
#include <utlist.h>

#include "daemon/worker/tokens.h"
#include "protocol/includes.h"

constexpr int DEEPEST = 200; /* of macros within macros; beyond it, any may paste */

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

/* A macro's name with the parentheses that follow it, or a whole text if those are unclear. */
struct call {
	struct bytes text;
	bool (*next)(struct bytes *rest, struct bytes *token);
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

		/* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): they were counted. */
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

static bool names_a_paster(struct pastes *pastes, struct bytes text, unsigned depth)
{
	for (struct bytes word; word_next(&text, &word);)
		if (may_paste(pastes, word, depth))
			return true;
	return false;
}

static bool body_may_paste(struct pastes *pastes, struct bytes body, unsigned depth)
{
	return depth > DEEPEST || bytes_find(body, "##") || bytes_find(body, "%:%:") ||
	       bytes_find(body, "?\?=") || names_a_paster(pastes, body, depth + 1);
}

static struct definition *find(const struct pastes *pastes, struct bytes word)
{
	struct definition *first = nullptr;

	if (is_word_character(*word.data))
		HASH_FIND(hh, pastes->by_name, word.data, word.size, first);
	return first;
}

/* A macro that leads back to itself counts as pasting, so that each is looked at once. */
static bool may_paste(struct pastes *pastes, struct bytes word, unsigned depth)
{
	struct definition *first = find(pastes, word);

	if (!first || first->kind != UNKNOWN)
		return first && first->kind == PASTING;
	first->kind = PASTING;
	for (const struct definition *each = first; each; each = each->next)
		if (body_may_paste(pastes, each->body, depth))
			return true;
	first->kind = PLAIN;
	return false;
}

static void add_call(struct pastes *pastes, struct call call)
{
	struct call *grown = array_grow(pastes->calls, pastes->call_count, sizeof(*grown));

	pastes->failed |= !grown;
	if (grown)
		(pastes->calls = grown)[pastes->call_count++] = call;
	for (struct bytes token; call.next(&call.text, &token);)
		if (is_word_character(*token.data))
			words_add(&pastes->reached, token);
}

/* Goes past the parentheses that follow a macro's name. False if a directive may hide one. */
static bool take_arguments(struct bytes text, struct bytes *rest)
{
	size_t depth = 0;
	bool is_clear = true;

	for (struct bytes ahead = *rest, token;
	     token_next(&ahead, &token) && (depth || *token.data == '('); *rest = ahead) {
		is_clear &= !strchr("#%?", *token.data) || !may_start_directive(text, token.data);
		depth += *token.data == '(';
		depth -= *token.data == ')';
	}
	return is_clear;
}

void pastes_read(struct pastes *pastes, struct bytes text)
{
	const size_t calls_before = pastes->call_count;
	bool is_clear = true;
	ptrdiff_t open = 0;

	pastes->failed |= !pastes->all && !index_definitions(pastes);
	if (tokens_span_lines(text)) {
		add_call(pastes, (struct call){ text, word_next });
		return;
	}
	for (struct bytes rest = text, token; token_next(&rest, &token);) {
		/* A macro may have opened the parenthesis that is closed once too often. */
		open += (*token.data == '(') - (*token.data == ')');
		is_clear &= open >= 0;
		if (!find(pastes, token))
			continue;
		is_clear &= take_arguments(text, &rest);

		const struct bytes call = bytes_between(token.data, rest.data);

		if (names_a_paster(pastes, call, 0))
			add_call(pastes, (struct call){ call, token_next });
	}
	if (!is_clear && pastes->call_count > calls_before)
		add_call(pastes, (struct call){ text, token_next });
}

static bool call_may_build(const struct pastes *pastes, struct call call, struct bytes name)
{
	struct pieces pieces = {};

	for (struct bytes token; call.next(&call.text, &token);)
		pieces_add(&pieces, name, token);
	return words_paste(&pastes->in_macros, &pieces, name);
}

static bool may_build(const struct pastes *pastes, struct bytes name)
{
	if (!words_paste(&pastes->reached, nullptr, name))
		return false;
	for (size_t i = 0; i < pastes->call_count; i++)
		if (name.size > LONGEST_IN_PIECES || call_may_build(pastes, pastes->calls[i], name))
			return true;
	return false;
}

bool pastes_may_build(struct pastes *pastes, struct bytes names)
{
	if (pastes->call_count && !pastes->is_followed)
		pastes->failed |=
			!includes_follow(&pastes->reached, pastes->definitions, &pastes->in_macros);
	pastes->is_followed = true;
	for (struct bytes name; pastes->call_count && word_next(&names, &name);)
		if (may_build(pastes, name))
			return true;
	return pastes->failed;
}

void pastes_fini(struct pastes *pastes)
{
	HASH_CLEAR(hh, pastes->by_name);
	free(pastes->all);
	free(pastes->calls);
	words_fini(&pastes->reached);
	words_fini(&pastes->in_macros);
}
