#include "wire/key_files.h"

#include "base/error.h"
#include "os/files.h"
#include "os/path.h"
#include "os/write.h"

namespace brine::wire {
namespace {

PrivateKey read_private_key(const std::string& path, const std::string& passphrase) {
  const std::string pem = os::read_file(path);
  try {
    return PrivateKey::parse(pem, passphrase);
  } catch (const Error& error) {
    throw Error("{}: {}", path, error.message());
  }
}

}  // namespace

KeyPair KeyPair::load_or_create(const std::string& folder, const std::string& name, int bits,
                                const std::string& passphrase) {
  const std::string private_path = os::join_path(folder, name + ".pem");
  const std::string public_path = os::join_path(folder, name + ".pub");
  if (!os::exists(private_path) || !os::exists(public_path)) {
    os::make_directories(os::dir_name(folder));
    os::make_directories(folder, {.mode = 0700});
    // A daemon and salt-call may start at the same moment.
    const std::string lock_path = os::join_path(folder, "." + name + ".lock");
    const auto lock = os::lock_file(lock_path, true);
    if (!os::exists(private_path)) {
      if (!passphrase.empty()) throw Error("Brine does not create keys with a passphrase; provide {}", private_path);
      os::remove_file(public_path);
      os::write_file(private_path, PrivateKey::generate(bits).private_pem(), {.mode = 0400});
    }
    if (!os::exists(public_path)) {
      os::write_file(public_path, read_private_key(private_path, passphrase).pem(), {.mode = 0644});
    }
    os::remove_file(lock_path);
  }
  return {read_private_key(private_path, passphrase), os::read_file(public_path)};
}

}  // namespace brine::wire
