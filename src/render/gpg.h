#pragma once

#include "function/context.h"

namespace brine::render {

/// `data` with the plain text for each armoured PGP message in its strings, at any depth. Containers are changed in
/// place. Throws for a message that cannot be decrypted, unless `gpg_decrypt_must_succeed` is off.
Value decrypt_messages(Context& context, Value data);

}  // namespace brine::render
