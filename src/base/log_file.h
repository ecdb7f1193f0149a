#pragma once

namespace brine::log {

/// Opens the file of set_file() again by its name, as after a rotation. When that fails, the old one stays in use.
void reopen_file();

}  // namespace brine::log
