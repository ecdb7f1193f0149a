#include "store/keys.h"

#include <mutex>

#include "base/text.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/path.h"
#include "os/write.h"

namespace brine::store {
namespace {

class KeyFiles : public Keys {
 public:
  explicit KeyFiles(std::string folder) : folder_(std::move(folder)) {}

  Strings list(KeyState state) override {
    Strings ids = os::list_directory(os::join_path(folder_, folder_name(state)));
    std::erase_if(ids, [](const std::string& name) { return name.starts_with('.'); });
    return ids;
  }

  std::optional<std::string> find(KeyState state, const std::string& id) override {
    return os::read_file_if_exists(path(state, id));
  }

  bool add(KeyState state, const std::string& id, const std::string& pem) override {
    if (os::exists(path(state, id))) return false;
    os::make_directories(os::dir_name(path(state, id)), {.mode = 0700});
    os::AtomicFile file(path(state, id), {.mode = 0644});
    file.write(pem);
    // A stranger can make the master write the others, and a minion offers them again.
    file.commit(state == KeyState::accepted);
    return true;
  }

  void remove(KeyState state, const std::string& id) override { os::remove_file(path(state, id)); }

  void move(const std::string& id, KeyState from, KeyState to) override {
    os::make_directories(os::dir_name(path(to, id)), {.mode = 0700});
    os::rename_path(path(from, id), path(to, id));
  }

 private:
  std::string path(KeyState state, const std::string& id) const {
    return fmt::format("{}/{}/{}", folder_, folder_name(state), id);
  }

  std::string folder_;
};

class KeyTable : public Keys {
 public:
  explicit KeyTable(Store store) : store_(std::move(store)) {}

  Strings list(KeyState state) override {
    const std::lock_guard lock(mutex_);
    Strings ids;
    store_.database().run("SELECT id FROM minion_keys WHERE state = $1", {folder_name(state)},
                          [&](const List& row) { ids.push_back(row[0].as_string()); });
    return sorted(std::move(ids));
  }

  std::optional<std::string> find(KeyState state, const std::string& id) override {
    const std::lock_guard lock(mutex_);
    std::optional<std::string> pem;
    store_.database().run("SELECT pem FROM minion_keys WHERE id = $1 AND state = $2", {id, folder_name(state)},
                          [&](const List& row) { pem = row[0].as_string(); });
    return pem;
  }

  bool add(KeyState state, const std::string& id, const std::string& pem) override {
    bool added = false;
    change(id, [&](Database& database) {
      added = database.run("INSERT INTO minion_keys VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
                           {id, folder_name(state), pem}) == 1;
    });
    return added;
  }

  void remove(KeyState state, const std::string& id) override {
    change(id, [&](Database& database) { erase(database, state, id); });
  }

  void move(const std::string& id, KeyState from, KeyState to) override {
    change(id, [&](Database& database) {
      database.run(
          "INSERT INTO minion_keys SELECT id, $3, pem FROM minion_keys WHERE id = $1 AND state = $2 "
          "ON CONFLICT (id, state) DO UPDATE SET pem = excluded.pem",
          {id, folder_name(from), folder_name(to)});
      erase(database, from, id);
    });
  }

 private:
  static void erase(Database& database, KeyState state, const std::string& id) {
    database.run("DELETE FROM minion_keys WHERE id = $1 AND state = $2", {id, folder_name(state)});
  }

  void change(const std::string& id, const std::function<void(Database&)>& work) {
    const std::lock_guard lock(mutex_);
    store_.database().transaction([&] {
      work(store_.database());
      store_.announce(Dict{{"kind", "key"}, {"id", id}}, static_cast<std::int64_t>(os::unix_time()));
    });
  }

  std::mutex mutex_;
  Store store_;
};

}  // namespace

std::string_view folder_name(KeyState state) {
  constexpr std::array<std::string_view, key_states.size()> names{"minions", "minions_pre", "minions_rejected",
                                                                  "minions_denied"};
  return names.at(static_cast<std::size_t>(state));
}

std::unique_ptr<Keys> Keys::in_folder(const std::string& folder) { return std::make_unique<KeyFiles>(folder); }

std::unique_ptr<Keys> Keys::in_store(Store store) { return std::make_unique<KeyTable>(std::move(store)); }

std::unique_ptr<Keys> Keys::open(const config::Config& config) {
  return config.flag("store_postgres") ? in_store(Store::open(config)) : in_folder(config.text("pki_dir"));
}

std::optional<Keys::Current> Keys::current(const std::string& id) {
  for (const KeyState state : {KeyState::rejected, KeyState::pending, KeyState::accepted}) {
    if (auto pem = find(state, id)) return Current{state, std::move(*pem)};
  }
  return std::nullopt;
}

}  // namespace brine::store
