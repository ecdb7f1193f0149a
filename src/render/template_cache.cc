#include "render/template_cache.h"

#include <mutex>
#include <unordered_map>
#include <utility>

namespace brine::render {
namespace {

/// Of source text; the parsed form takes some twenty times as much.
constexpr std::size_t most_bytes = std::size_t{8} << 20U;
constexpr std::size_t bytes_per_entry = 256;

struct Entry {
  std::string name;
  std::string bytes;
  jinja::Syntax syntax;
  const jinja::Library* library;
  std::shared_ptr<const jinja::Template> parsed;
};

/// Two generations: when the young one is full it replaces the old one, so what is in use survives.
class Cache {
 public:
  std::shared_ptr<const Entry> find(std::size_t key) {
    const std::lock_guard lock(mutex_);
    if (const auto found = young_.find(key); found != young_.end()) return found->second;
    const auto found = old_.find(key);
    return found == old_.end() ? nullptr : add_locked(key, found->second);
  }

  void add(std::size_t key, std::shared_ptr<const Entry> entry) {
    const std::lock_guard lock(mutex_);
    add_locked(key, std::move(entry));
  }

 private:
  using Entries = std::unordered_map<std::size_t, std::shared_ptr<const Entry>>;

  std::shared_ptr<const Entry> add_locked(std::size_t key, std::shared_ptr<const Entry> entry) {
    if (young_bytes_ > most_bytes / 2) {
      old_ = std::exchange(young_, {});
      young_bytes_ = 0;
    }
    young_bytes_ += entry->bytes.size() + bytes_per_entry;
    return young_[key] = std::move(entry);
  }

  std::mutex mutex_;
  Entries young_;
  Entries old_;
  std::size_t young_bytes_ = 0;
};

}  // namespace

std::shared_ptr<const jinja::Template> parsed_template(const std::string& name, std::string bytes,
                                                       const jinja::Syntax& syntax, const jinja::Library& library) {
  static auto& cache = *new Cache;  // never destroyed: freeing it would only delay the exit
  const std::hash<std::string> hash;
  const std::size_t key = hash(name) * 31 + hash(bytes) + (syntax == jinja::Syntax{} ? 0 : 1);
  const auto known = cache.find(key);
  if (known && known->name == name && known->bytes == bytes && known->syntax == syntax && known->library == &library)
    return known->parsed;
  auto parsed = jinja::parse(register_source(name, decode_text(bytes, name)), syntax, library);
  cache.add(key, std::make_shared<const Entry>(Entry{name, std::move(bytes), syntax, &library, parsed}));
  return parsed;
}

}  // namespace brine::render
