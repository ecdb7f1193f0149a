#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "store/store.h"

/// Who holds which token. Only a token's hash is kept, so a copy of the store lets nobody in.
namespace brine::store {

/// Call it in a transaction before the others. The table is an addition that earlier releases pass over, so the
/// store's version does not change.
void make_token_table(Store& store);

/// It may be removed after `expires`; whether it still counts is for the reader to decide.
void add_token(Store& store, std::string_view token, const Value& holder, std::int64_t expires);
std::optional<Value> find_token(Store& store, std::string_view token);
void remove_token(Store& store, std::string_view token);
void expire_tokens(Store& store, std::int64_t time);

}  // namespace brine::store
