#include <cstddef>
#include <cstdint>

#include "base/error.h"
#include "modules/event/frames.h"

/// The input arrives in pieces, as on an event socket.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr std::size_t piece_size = 7;
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  brine::modules::EventFrames frames(1024);
  try {
    for (std::size_t start = 0; start < size; start += piece_size) {
      frames.feed(input.substr(start, piece_size));
      while (frames.next()) {
      }
    }
  } catch (const brine::Error& error) {
    error.report();
  }
  return 0;
}
