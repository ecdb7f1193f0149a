#include "os/labels.h"

#include <sys/stat.h>
#include <sys/xattr.h>

#include <cerrno>
#include <memory>

#include "base/error.h"
#include "base/log.h"
#include "base/shared_library.h"
#include "os/descriptor.h"
#include "os/files.h"
#include "os/path.h"

namespace brine::os {
namespace {

constexpr const char* label_attribute = "security.selinux";
constexpr std::size_t longest_label = 4096;

bool has_selinux() { return exists("/sys/fs/selinux/enforce"); }

/// The types are those of selabel_open(3) and its kin, so that building needs no header of libselinux.
template <class Function>
Function* from_libselinux(const char* name) {
  static const SharedLibrary library("libselinux.so.1");
  return reinterpret_cast<Function*>(library.symbol(name));
}

/// The policy's rules for files. Reading them is slow, so they are kept until `semanage` writes new ones.
void* file_contexts() {
  constexpr unsigned file_backend = 0;  // SELABEL_CTX_FILE
  thread_local std::shared_ptr<void> rules;
  thread_local std::int64_t read_as_of = 0;
  const char* path = from_libselinux<const char*()>("selinux_file_context_path")();
  const auto folder = path == nullptr ? std::nullopt : status(dir_name(path));
  if (!folder) return nullptr;
  if (!rules || read_as_of != folder->modified_ns) {
    void* opened = from_libselinux<void*(unsigned, const void*, unsigned)>("selabel_open")(file_backend, nullptr, 0);
    if (opened == nullptr) throw_errno("read", path);
    rules.reset(opened, from_libselinux<void(void*)>("selabel_close"));
    read_as_of = folder->modified_ns;
  }
  return rules.get();
}

/// Empty when the policy has none.
std::string default_label(const std::string& path) {
  void* rules = file_contexts();
  if (rules == nullptr) return "";
  const std::string real = join_path(real_path(join_path(dir_name(path), ".")), base_name(path));
  const auto lookup = from_libselinux<int(void*, char**, const char*, int)>("selabel_lookup_raw");
  char* found = nullptr;
  if (lookup(rules, &found, real.c_str(), S_IFREG) != 0) return "";
  return std::unique_ptr<char, void (*)(char*)>(found, from_libselinux<void(char*)>("freecon")).get();
}

/// `read` is one of the getxattr calls, given a buffer and its size.
template <class Read>
std::string label_from(Read read) {
  std::string label(longest_label + 1, '\0');
  return read(label.data(), longest_label) > 0 ? label.c_str() : "";
}

std::string label_of(int file) {
  return label_from([&](char* buffer, std::size_t size) { return fgetxattr(file, label_attribute, buffer, size); });
}

}  // namespace

void give_default_label(int file, const std::string& path) {
  // Brine's own records rightly have their folder's label, and an idle daemon is spared the memory of the rules.
  if (path.starts_with("/var/cache/salt/") || path.starts_with("/etc/salt/pki/") || !has_selinux()) return;
  try {
    const std::string label = default_label(path);
    if (label.empty() || label == label_of(file)) return;
    if (fsetxattr(file, label_attribute, label.c_str(), label.size() + 1, 0) != 0 && errno != ENOTSUP)
      throw_errno("label", path);
  } catch (const Error& error) {
    log::warning("{} has the SELinux label of its folder: {}", path, error.message());
  }
}

void check_label_was_kept(int file, const std::string& path) {
  if (!has_selinux()) return;
  const std::string label = label_from(
      [&](char* buffer, std::size_t size) { return lgetxattr(path.c_str(), label_attribute, buffer, size); });
  if (!label.empty() && label != label_of(file)) log::warning("{} could not keep its SELinux label {}", path, label);
}

}  // namespace brine::os
